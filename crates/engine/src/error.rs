use evergrant_model::catalog::Fault;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the catalog has faults: {}", .0.iter().map(|fault| fault.message.as_str()).collect::<Vec<_>>().join("; "))]
    Catalog(Vec<Fault>),
    #[error("{0}")]
    BadRequest(String),
    /// The key or the cookie is not one that works.
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// `flag` names the field of the edit that gives the approval.
    #[error("{message}")]
    NeedsApproval { flag: &'static str, message: String },
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Snowflake(#[from] evergrant_snowflake::Failure),
    #[error(transparent)]
    Store(#[from] evergrant_store::Error),
    #[error("{0}")]
    Internal(String),
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Error {
        Error::Internal(error.to_string())
    }
}
