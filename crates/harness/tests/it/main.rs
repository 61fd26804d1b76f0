mod account;
mod clock;
mod postgres;
