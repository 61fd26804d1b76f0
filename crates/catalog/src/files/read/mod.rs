//! YAML trees to the model's types. A fault skips the least that it can, and reading goes on.

mod apps;
mod data_tests;
mod dbt;
mod documents;
mod fields;
mod logic;
mod names;
mod orgs;
mod scalars;
mod sources;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    path::{Path, PathBuf},
    str::FromStr,
};

pub use self::orgs::{usual_schedule, usual_zone};
use self::{documents::YamlFile, fields::Item};
use crate::{
    Catalog, KeyPath, OrdMap, check_size,
    files::{Problem, ProjectFolder, folder, places::Places, yaml},
};

const SECTIONS: [&str; 3] = ["sources", "apps", "orgs"];

#[derive(Default)]
pub struct Reader {
    pub problems: Vec<Problem>,
    pub places: Places,
    /// What a fault kept out of the catalog, so that its absence is not reported as well.
    pub unread: BTreeSet<KeyPath>,
    /// By their digests.
    pub projects: BTreeMap<String, ProjectFolder>,
    model_folders: BTreeSet<PathBuf>,
    /// Of all the YAML that has been parsed.
    weight: usize,
}

pub fn catalog(path: &Path) -> (Catalog, Reader) {
    let (mut reader, mut tally) = (Reader::default(), folder::Tally::default());
    let counted = |paths: Vec<PathBuf>| tally.add(&paths, folder::MAX_YAML_MIB, path).and(Ok(paths));
    let paths = folder::find(path, &["yaml", "yml"]).and_then(counted).unwrap_or_else(|problem| {
        reader.problems.push(*problem);
        Vec::new()
    });
    let mut all = Vec::new();
    for path in paths {
        let file = YamlFile::read(path, &mut reader.weight);
        if reader.weight > yaml::MAX_WEIGHT {
            reader.sections(&file);
            return (Catalog::default(), reader);
        }
        all.push(file);
    }
    // Apps come first. They say which folders hold dbt's files, and what type each parameter has.
    let (with_apps, others): (Vec<_>, Vec<_>) = all.into_iter().partition(YamlFile::has_apps);
    let mut sections = Vec::new();
    for file in &with_apps {
        sections.extend(reader.sections(file));
    }
    if let Err(problem) = logic::count_code(&sections, &mut tally) {
        reader.problems.push(*problem);
        return (Catalog::default(), reader);
    }
    let apps = reader.section(&sections, "apps", Reader::app);
    let of_dbt = BTreeSet::from_iter(reader.projects.values().flat_map(ProjectFolder::real_paths));
    for file in &others {
        let is_read_by_dbt =
            !of_dbt.is_empty() && file.path.canonicalize().is_ok_and(|it| of_dbt.contains(&it));
        if path.is_dir() && (is_read_by_dbt || file.is_part_of_project(path, &reader.model_folders)) {
            continue;
        }
        if !path.is_dir() || !file.belongs_to_dbt(&reader.model_folders) {
            sections.extend(reader.sections(file));
        } else {
            reader.refuse_stray_tests(file);
        }
    }
    let sources = reader.section(&sections, "sources", Reader::source);
    let orgs = reader.section(&sections, "orgs", |reader, item| reader.org(item, &apps));
    let (sources, apps, orgs) = (shared(sources), shared(apps), shared(orgs));
    (Catalog { names: reader.naming(&sections), sources, apps, orgs }, reader)
}

fn shared<K: Ord + Clone, V: Clone>(section: BTreeMap<K, V>) -> OrdMap<K, V> {
    section.into_iter().collect()
}

impl Reader {
    /// Merges one section of every document.
    fn section<K: FromStr<Err: Display> + Display + Ord, V>(
        &mut self,
        sections: &[Item],
        name: &str,
        mut read: impl FnMut(&mut Reader, &Item) -> Option<V>,
    ) -> BTreeMap<K, V> {
        let mut merged = BTreeMap::new();
        let parts = || sections.iter().filter(|section| section.path.0 == [name]);
        let size = |part: &Item| part.node.values().count();
        if let Some((fault, first)) = check_size(name, parts().map(size).sum()).zip(parts().next()) {
            self.refuse::<()>(first, fault.message, fault.help.unwrap_or_default());
            return merged;
        }
        for section in parts() {
            merged.extend(self.entries(Some(section), &mut read));
        }
        merged
    }

    /// Reports `item`, and leaves it out.
    fn refuse<T>(&mut self, item: &Item, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.problems.push(item.span.problem(message, help));
        self.unread.insert(item.path.clone());
        None
    }
}
