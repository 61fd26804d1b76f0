//! The help and the manual, against the commands as they are.

use std::collections::BTreeSet;
use std::path::Path;

use super::*;

const MANUAL: &str = include_str!("../../../../docs/cli.md");

/// The command and all below it.
fn family(command: &Command) -> Vec<&Command> {
    [command].into_iter().chain(command.get_subcommands().flat_map(family)).collect()
}

fn flags_of(command: &Command) -> BTreeSet<&str> {
    let own = family(command).into_iter().flat_map(Command::get_arguments).filter_map(clap::Arg::get_long);
    own.chain(["json", "help"]).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '-').filter(|word| !word.is_empty())
}

fn flags_in(text: &str) -> BTreeSet<&str> {
    words(text)
        .filter_map(|word| word.strip_prefix("--"))
        .filter(|flag| flag.starts_with(char::is_alphabetic))
        .collect()
}

fn spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

#[track_caller]
fn assert_exists(root: &Command, usage: &str) {
    let name = words(usage).next().unwrap_or_default();
    let command = root.find_subcommand(name).unwrap_or_else(|| panic!("`{usage}` is no command"));
    assert!(flags_in(usage).is_subset(&flags_of(command)), "`{usage}` has a flag that the command lacks");
}

#[test]
fn every_command_is_in_one_group_and_has_an_example_and_every_argument_is_explained() {
    command().debug_assert();
    let mut root = command();
    let help = root.render_help().to_string();
    for command in root.get_subcommands().filter(|command| command.get_name() != "help") {
        let name = command.get_name();
        assert_eq!(help.matches(&format!("\n  {name} ")).count(), 1, "{name} in {help}");
        let own = command.clone().render_help().to_string();
        assert!(own.contains(&format!("Examples:\n  evergrant {name}")), "{own}");
        for argument in family(command).into_iter().flat_map(Command::get_arguments) {
            assert!(argument.get_help().is_some() || argument.get_id() == "subcommand", "{name}: {argument}");
        }
    }
}

#[test]
fn every_example_is_a_valid_command_line() {
    for line in EXAMPLES.lines().filter(|line| line.starts_with(' ')) {
        let words = shlex::split(&format!("evergrant {}", line.split(['<', '>']).next().unwrap())).unwrap();
        command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{line}: {error}"));
    }
}

/// A command is described by its heading and the text below, or by its row and the paragraph above the table.
#[test]
fn the_manual_has_every_command_and_flag_and_no_other() {
    let root = Cli::command();
    let mut entries: Vec<(&str, String)> = Vec::new();
    for section in MANUAL.split("\n#") {
        entries.extend(section.strip_prefix("## ").and_then(|it| Some((it.lines().next()?, it.to_owned()))));
        let blocks = Vec::from_iter(section.split("\n\n"));
        for pair in blocks.windows(2).filter(|pair| pair[1].starts_with("| Command |")) {
            let row = |row| Some((str::split_once(row, "` | ")?.0, format!("{}\n{row}", pair[0])));
            entries.extend(pair[1].lines().filter_map(row));
        }
    }
    entries.iter().flat_map(|(title, _)| spans(title)).for_each(|usage| assert_exists(&root, usage));
    assert_eq!(&flags_in(MANUAL) - &flags_of(&root), BTreeSet::new());

    for command in root.get_subcommands() {
        let name = command.get_name();
        let own =
            entries.iter().filter(|(title, _)| spans(title).any(|usage| words(usage).next() == Some(name)));
        let text = String::from_iter(own.map(|(_, text)| format!("{text}\n--json --help\n")));
        assert_eq!(
            &flags_of(command) - &flags_in(&text),
            BTreeSet::new(),
            "docs/cli.md lacks these of `{name}`"
        );
        for action in command.get_subcommands().map(Command::get_name) {
            assert!(words(&text).any(|word| word == action), "docs/cli.md lacks `{name} {action}`");
        }
    }
}

#[test]
fn every_command_that_a_page_shows_exists_with_its_flags() {
    let (root, docs) = (Cli::command(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs"));
    let pages = std::fs::read_dir(&docs).unwrap().map(|entry| entry.unwrap().path());
    let mut shown = 0;
    for page in pages.filter(|path| path.is_file()).chain([docs.join("../README.md")]) {
        let text = std::fs::read_to_string(page).unwrap();
        let code = spans(&text).flat_map(str::lines).filter_map(|line| line.strip_prefix("evergrant "));
        // Leaves out placeholders, and what the program says of itself.
        for usage in code.filter(|usage| usage.starts_with(char::is_lowercase) && !usage.starts_with("is ")) {
            assert_exists(
                &root,
                usage.split(['#', '\'', '"', '&']).next().unwrap().split(" | ").next().unwrap(),
            );
            shown += 1;
        }
    }
    assert!(shown > 50, "{shown}");
}
