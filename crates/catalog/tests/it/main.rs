mod folder;
mod folders;
mod format;
mod forms;
mod reports;
mod rules;
mod stored;
mod templates;
