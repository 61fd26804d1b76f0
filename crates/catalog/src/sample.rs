//! The sample platform, for tests to copy.

use std::{fs, io, path::Path};

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../../sample/", $path)))),*]
    };
}

/// Each file of `sample/`: its relative path and its text.
pub const SAMPLE: &[(&str, &str)] = embed![
    "catalog/apps/delays/app.yaml",
    "catalog/apps/delays/v1/late_by_date.sql",
    "catalog/apps/delays/v2/late_by_corridor.sql",
    "catalog/apps/delays/v2/late_by_lane.sql",
    "catalog/apps/fuel_cost/app.yaml",
    "catalog/apps/fuel_cost/v1/estimate.sql",
    "catalog/orgs.yaml",
    "catalog/sources.yaml",
    "least-privilege.sql",
    "warehouse.sql",
];

/// Writes `catalog/`, `warehouse.sql` and `least-privilege.sql` into `dir`, over any files of those names.
pub fn write_sample(dir: &Path) -> io::Result<()> {
    for (name, text) in SAMPLE {
        let path = dir.join(name);
        let written = fs::create_dir_all(path.parent().unwrap_or(dir)).and_then(|()| fs::write(&path, text));
        written.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
        })?;
    }
    Ok(())
}
