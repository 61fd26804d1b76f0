//! Names, resources, expand, plan and state rules, as pure functions.
