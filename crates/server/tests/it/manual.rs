//! The manual's references, held against the code.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn files_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(root().join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// Without its blocks of code.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The cells of each row of the page's tables whose head starts with `head`.
fn rows(page: &str, head: &str) -> Vec<Vec<String>> {
    let page = read(page);
    let tables = page.split("\n\n").filter(|block| block.starts_with(&format!("| {head} |")));
    let rows = tables.flat_map(|table| table.lines().skip(2));
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.trim().into()).collect()).collect()
}

fn openapi() -> Value {
    serde_json::from_str(&evergrant_server::openapi()).unwrap()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// The fields of a request's body, each with whether it is required.
fn fields<'a>(document: &'a Value, schema: &'a Value) -> Vec<(&'a str, bool)> {
    let named = schema["$ref"].as_str().and_then(|pointer| document.pointer(&pointer[1..]));
    let parts = ["allOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let own = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let inner = named.into_iter().chain(parts).flat_map(|part| fields(document, part));
    inner.chain(own.map(|name| (name, texts(&schema["required"]).contains(&name)))).collect()
}

#[test]
fn the_api_page_has_each_route_with_its_fields_and_no_other() {
    const PAGE: &str = "docs/reference/api.md";
    const MARK: &str = "<!-- The rest of this page is generated. -->\n";
    let (document, mut lines) = (openapi(), Vec::<(_, Vec<String>)>::new());
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let query = parameters.filter(|it| it["in"] == "query");
            let query = query.map(|it| (it["name"].as_str().unwrap(), it["required"] == true));
            let body = fields(&document, &operation["requestBody"]["content"]["application/json"]["schema"]);
            let taken = BTreeSet::from_iter(query.chain(body).map(|(name, required)| (!required, name)));
            let taken = Vec::from_iter(taken.into_iter().map(|(optional, name)| match optional {
                true => format!("`{name}`"),
                false => format!("**`{name}`**"),
            }));
            let path = path.strip_prefix("/api/v1/").unwrap();
            let route = format!("`{} {path}`", method.to_uppercase());
            // Routes that begin alike and take the same fields share a line.
            let key = (path.split('/').next(), taken.join(", "));
            match lines.iter_mut().find(|(other, _)| *other == key) {
                Some((_, routes)) => routes.push(route),
                None => lines.push((key, vec![route])),
            }
        }
    }
    let list = String::from_iter(lines.iter().map(|((_, taken), routes)| {
        format!("- {}{}{taken}\n", routes.join(", "), if taken.is_empty() { "" } else { ": " })
    }));
    let page = read(PAGE);
    let current = format!("{}{MARK}\n{list}", page.split_once(MARK).unwrap().0);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(root().join(PAGE), current).unwrap();
    }
    assert!(page == current, "{PAGE} is stale: run this test with UPDATE_DOCS=1");
}

#[test]
fn each_table_of_words_has_just_those_of_the_code() {
    let document = openapi();
    for (page, head, column, schema) in [
        ("reference/causes", "Cause", 0, "Cause"),
        ("reference/api", "Status", 1, "FailureKind"),
        ("guides/alerts", "Kind", 0, "AlertKind"),
        ("guides/keys", "Role", 0, "Role"),
        ("reference/runs", "`trigger`", 0, "Trigger"),
        ("reference/runs", "`failure`", 0, "RunFailure"),
        ("reference/states", "State", 0, "State"),
        ("reference/states", "Finding", 0, "FindingKind"),
        ("reference/states", "`attribution`", 0, "Attribution"),
    ] {
        let rows = rows(&format!("docs/{page}.md"), head);
        let mut listed = Vec::from_iter(rows.iter().flat_map(|row| quoted(&row[column])));
        let mut words = texts(&document["components"]["schemas"][schema]["enum"]);
        // The order of the causes is their precedence.
        if schema != "Cause" {
            listed.sort();
            words.sort();
        }
        assert!(
            !words.is_empty() && listed == words,
            "docs/{page}.md has {listed:?}, and the code {words:?}"
        );
    }
}

#[test]
fn each_crate_uses_just_what_the_architecture_says() {
    let rows = rows("crates/README.md", "Crate");
    let stated = rows.iter().map(|row| (row[0].replace('`', ""), quoted(&row[2]).map(Into::into).collect()));
    let used = files_in("crates").into_iter().filter(|name| name != "README.md").map(|name| {
        let manifest = read(format!("crates/{name}/Cargo.toml"));
        let section = manifest.split("\n[").find(|it| it.starts_with("dependencies]")).unwrap_or_default();
        let ours =
            section.lines().filter_map(|line| line.strip_prefix("evergrant-")?.split(['.', ' ']).next());
        // The binary may use any.
        let ours: BTreeSet<String> = ours.filter(|_| name != "evergrant").map(Into::into).collect();
        (name, ours)
    });
    assert_eq!(BTreeMap::from_iter(stated), BTreeMap::from_iter(used));
}

#[test]
fn each_link_leads_somewhere_and_the_readme_has_one_to_each_page() {
    let pages_in = |folder: &'static str| {
        files_in(folder).into_iter().filter(|it| it.ends_with(".md")).map(move |it| format!("{folder}/{it}"))
    };
    let folders = ["docs", "docs/guides", "docs/reference", "docs/explanation"];
    let manual = Vec::from_iter(folders.into_iter().flat_map(pages_in));
    let others = [
        "README.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "crates/README.md",
        "crates/conformance/README.md",
        "crates/console/README.md",
        "crates/engine/README.md",
        "crates/sandbox/README.md",
    ];
    let unlisted = manual.iter().filter(|page| !read("README.md").contains(&format!("]({page})")));
    let mut faults = Vec::from_iter(unlisted.map(|page| format!("README.md lacks {page}")));
    let anchor = |heading: &str| {
        heading
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    for page in manual.iter().map(String::as_str).chain(others) {
        let text = prose(&read(page));
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|it| !it.contains("://"))
        {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                root().join(page)
            } else {
                root().join(page).parent().unwrap().join(file)
            };
            let has_heading = || {
                prose(&read(&target))
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line.trim_start_matches('#')) == fragment)
            };
            if !target.exists() || !(fragment.is_empty() || has_heading()) {
                faults.push(format!("{page} links to {link}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
