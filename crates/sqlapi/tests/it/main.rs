mod keys;
mod logins;
mod resends;
mod rows;
mod sandbox;
mod scripted;
mod statements;
