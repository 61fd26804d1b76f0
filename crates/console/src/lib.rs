//! The browser console, built and embedded. Its sources are in `web/`.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/web/dist"]
struct Bundle;

/// One file of the built console.
#[derive(Clone, Debug)]
pub struct Asset {
    pub bytes: Cow<'static, [u8]>,
    pub mime: String,
}

/// The file at `index.html` or `assets/…`. The page expects the latter to be served at `/assets/…`.
pub fn asset(path: &str) -> Option<Asset> {
    let file = Bundle::get(path)?;
    Some(Asset { mime: file.metadata.mimetype().to_owned(), bytes: file.data })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page() -> String {
        String::from_utf8(asset("index.html").unwrap().bytes.into_owned()).unwrap()
    }

    #[test]
    fn all_that_the_page_loads_is_embedded_with_its_type() {
        let page = page();
        let addresses = ["src=\"", "href=\""].into_iter().flat_map(|attribute| page.split(attribute).skip(1));
        let mut types: Vec<String> = addresses
            .map(|rest| rest.split('"').next().unwrap())
            .map(|address| asset(&address[1..]).unwrap_or_else(|| panic!("{address} is not embedded")).mime)
            .collect();
        types.sort();
        assert_eq!(types, ["image/svg+xml", "text/css", "text/javascript"]);
    }

    #[test]
    fn the_page_has_no_inline_script() {
        let page = page();
        let tags: Vec<&str> =
            page.split("<script").skip(1).filter_map(|rest| rest.split('>').next()).collect();
        assert!(!tags.is_empty() && tags.iter().all(|tag| tag.contains(" src=\"/assets/")), "{page}");
    }

    #[test]
    fn a_path_outside_the_bundle_finds_nothing() {
        for path in ["", "assets", "assets/absent.js", "../package.json", "assets/../../package.json"] {
            assert!(asset(path).is_none(), "{path}");
        }
    }
}
