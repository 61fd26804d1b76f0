//! `init --dbt`: the YAML of an app, from an existing dbt project.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Component, Path, PathBuf},
};

use anyhow::Context;
use evergrant_catalog::{ProjectFolder, Report};
use evergrant_core::{Ident, Key, Name};
use evergrant_dbt::{Error, FaultPlace, Manifest, NodeKind, ProjectFault, Source, Task, Vars};
use serde_json::json;

use crate::{
    dbt,
    exit::{Exit, Outcome, bad_input},
    output::{self, Output},
};

/// Stands for the database of a source that has that of dbt's profile.
const UNKNOWN_DATABASE: &str = "YOUR_DATABASE";

pub async fn run(folder: &Path, project: &Path, out: &Output) -> Outcome {
    let found = ProjectFolder::read(project)?;
    let manifest =
        match dbt::local().parse(Task::to_parse(found.files.clone(), BTreeSet::new(), Vars::default())).await
        {
            Ok((_, manifest)) => manifest,
            Err(Error::Project(error)) => {
                let ProjectFault { message, help, place: FaultPlace::File { path, line } } =
                    ProjectFault::of_error(&error, &found.files)
                else {
                    return Err(bad_input(error));
                };
                return Err(Report::new([found.problem(&path, line, message, help)]).into());
            }
            Err(error) => return Err(bad_input(error)),
        };
    let words = manifest.name.split('_').filter(|word| !word.is_empty());
    let app: Key = Vec::from_iter(words)
        .join("_")
        .parse()
        .map_err(|why| bad_input(format!("the project's name: {why}")))?;
    let file = folder.join(format!("{app}.yaml"));
    if file.exists() {
        return Err(bad_input(format!("{} exists, and init overwrites nothing", file.display())));
    }
    std::fs::create_dir_all(folder)
        .map_err(|cause| bad_input(format!("cannot make {}: {cause}", folder.display())))?;
    let declared = evergrant_catalog::load(folder)
        .map(|it| it.catalog.sources.keys().cloned().collect())
        .unwrap_or_default();
    let text =
        app_file(&app, &relative(&folder.canonicalize()?, &project.canonicalize()?), &manifest, &declared);
    std::fs::write(&file, &text).with_context(|| format!("cannot write {}", file.display()))?;

    if text.contains(UNKNOWN_DATABASE) {
        output::warn(&[format!(
            "some sources are in the database of dbt's profile; put its name in place of {UNKNOWN_DATABASE}"
        )]);
    }
    out.result(&json!({ "files": [file], "app": app }), || {
        format!(
            "Wrote {}. Check its `sources` and `publish`, add `{app}: {{version: 1}}` to an org's `installs`, and then:\n  \
             evergrant preview {} ORG/{app}",
            file.display(),
            folder.display()
        )
    })?;
    Ok(Exit::Fine)
}

fn relative(from: &Path, to: &Path) -> String {
    let common = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(common).map(|_| Component::ParentDir);
    let path = PathBuf::from_iter(up.chain(to.components().skip(common)));
    if path.as_os_str().is_empty() { ".".into() } else { path.display().to_string() }
}

/// A guess: the models that dbt's conventions do not mark as steps on the way.
fn marts(manifest: &Manifest) -> BTreeSet<&str> {
    let models = || manifest.nodes.iter().filter(|node| node.kind == NodeKind::Model && node.holds_rows());
    let is_step = |file: &str| {
        let is_marked = |part: &str| ["stg_", "int_", "base_"].iter().any(|it| part.starts_with(it));
        file.split('/').any(|part| is_marked(part) || ["staging", "intermediate"].contains(&part))
    };
    let marts =
        BTreeSet::from_iter(models().filter(|node| !is_step(&node.file)).map(|node| node.name.as_str()));
    if marts.is_empty() { models().map(|node| node.name.as_str()).collect() } else { marts }
}

/// `declared` are the sources that other files of the catalog have.
fn app_file(app: &Key, path: &str, manifest: &Manifest, declared: &BTreeSet<Name>) -> String {
    // JSON's strings are YAML's too.
    let text = |text: &str| {
        let is_plain = (text.starts_with(char::is_alphabetic) || text.starts_with("../"))
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_./".contains(c));
        if is_plain && !text.eq_ignore_ascii_case("null") { text.to_owned() } else { json!(text).to_string() }
    };
    let table_of = |it: &Source| {
        let database = Name::from(Ident::exact(it.database.as_deref().unwrap_or(UNKNOWN_DATABASE)));
        database.child(Ident::exact(&it.schema)).child(Ident::exact(&it.identifier))
    };
    let read = manifest.sources.iter().filter(|it| manifest.reader_of(it).is_some());
    let tables = BTreeMap::from_iter(read.map(|it| (&it.name, table_of(it))));
    let mut lines = Vec::new();
    let new = BTreeSet::from_iter(tables.values().filter(|table| !declared.contains(table)));
    if !new.is_empty() {
        lines.push("# Give a table that holds several orgs' rows its `tenant_column`.\nsources:".to_owned());
        lines.extend(new.iter().map(|table| format!("  {}: {{}}", text(&table.to_string()))));
        lines.push(String::new());
    }
    lines.push(format!("apps:\n  {app}:\n    versions:\n      1:\n        dbt: {}", text(path)));
    if !manifest.sources.is_empty() {
        lines.push("        sources:  # `null` says that there is no such table".into());
        lines.extend(
            tables
                .iter()
                .map(|(alias, table)| format!("          {}: {}", text(alias), text(&table.to_string()))),
        );
    }
    // A package may look for such a table, and use it if it is there.
    let unread = manifest.sources.iter().filter(|it| !tables.contains_key(&it.name));
    lines.extend(
        unread.map(|it| format!("          # {}: {}", text(&it.name), text(&table_of(it).to_string()))),
    );
    lines.push("        publish:  # dbt's selectors of what readers get".into());
    lines.extend(marts(manifest).into_iter().map(|name| format!("          - {}", text(name))));
    lines.push("        # params:  # the vars that differ from org to org".into());
    lines.push("        #   min_units: {type: integer, default: 0}".into());
    lines.join("\n") + "\n"
}
