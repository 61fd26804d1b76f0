mod commands;
mod decisions;
mod one_plan;
mod property;
mod toy;
mod world;
