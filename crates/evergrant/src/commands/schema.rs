use crate::exit::{Exit, Outcome};
use crate::output::Output;

pub fn run(out: &Output) -> Outcome {
    let schema: serde_json::Value = serde_json::from_str(evergrant_catalog::SCHEMA)?;
    out.result(&schema, || evergrant_catalog::SCHEMA.into())?;
    Ok(Exit::Fine)
}
