//! Slack, email and webhooks.
