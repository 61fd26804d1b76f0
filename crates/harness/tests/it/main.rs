mod clock;
mod postgres;
