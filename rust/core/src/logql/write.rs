//! Writes text and names the way LogQL needs them.

/// A LogQL string.
pub fn quote(text: &str) -> String {
    if text.contains(['"', '\\']) && !text.contains(|c: char| c == '`' || c.is_control()) {
        return format!("`{text}`");
    }
    serde_json::Value::from(text).to_string()
}
