//! The HTML around the body of every page.

use maud::{DOCTYPE, Html, html};

/// Makes the browser block every request.
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// A self-contained page: `content`, the footer, and then any `scripts`.
pub fn render_document(
    title: &str,
    stylesheet: &'static str,
    content: Html,
    scripts: Option<Html>,
) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content={
                    (CONTENT_SECURITY_POLICY) @if scripts.is_some() { "; script-src 'unsafe-inline'" }
                };
                title { (title) }
                link rel="icon" href="data:,";
                style { (Html::from_already_escaped_const(stylesheet)) }
            }
            body {
                (content)
                footer { "Made with hectad " (env!("CARGO_PKG_VERSION")) "." }
                @if let Some(scripts) = scripts { (scripts) }
            }
        }
    };
    document.into_string() + "\n"
}
