mod scratch;
mod suite;
mod world;
