//! A version's parameters, and their values.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Param {
    #[serde(rename = "type")]
    pub kind: ParamType,
    /// Without one, every variant must set the parameter.
    pub default: Option<Value>,
    /// Its dbt project escapes the value, so that may hold quotes and backslashes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_quotes: bool,
    /// The name of dbt's var, where that is spelled otherwise than the parameter's key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub var: Option<String>,
}

impl Param {
    pub fn new(kind: ParamType, default: Option<Value>) -> Param {
        Param { kind, default, allow_quotes: false, var: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParamType {
    String,
    Integer,
    Number,
    Boolean,
    /// Its value is text: `2026-03-01`.
    Date,
}

impl ParamType {
    pub fn fits(self, value: &Value) -> bool {
        match (self, value) {
            (ParamType::String, Value::Text(_))
            | (ParamType::Integer | ParamType::Number, Value::Integer(_))
            | (ParamType::Boolean, Value::Boolean(_)) => true,
            (ParamType::Number, Value::Number(number)) => number.is_finite(),
            (ParamType::Date, Value::Text(text)) => {
                text.parse::<jiff::civil::Date>().is_ok_and(|date| date.to_string() == *text)
            }
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Boolean(bool),
    Integer(i64),
    Number(f64),
    Text(String),
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde_json::json!(self).fmt(f)
    }
}
