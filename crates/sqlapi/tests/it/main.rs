mod keys;
mod logins;
mod resends;
mod rows;
mod scripted;
mod statements;
