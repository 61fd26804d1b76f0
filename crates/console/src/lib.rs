//! The browser console, built and embedded.
