//! Maps of sites and of the study area.
//!
//! A [`MapLayout`] fixes the projection and the marks of each zoom level, and a [`Map`] puts values on it.
//! The page's script colours the same marks from the same palettes.

mod basemap;
mod catalogue;
mod draw;
mod layout;
mod palette;
mod projection;
mod viewport;

pub use catalogue::MapLayouts;
pub use layout::{MapLayout, count_unmapped_sites};
pub use palette::Palette;
pub use projection::Projection;

/// A value for each square of a layout.
pub type MapValues = Vec<Option<f64>>;

/// Values on a map layout, with the words that explain them.
pub struct Map<'a> {
    /// Names the pair of layout and palette, which maps can share.
    pub kind: &'static str,
    pub layout: &'a MapLayout,
    pub palette: Palette,
    /// The values in one or more seasons, in order. A file shows the last.
    pub frames: Vec<(i32, MapValues)>,
    /// The layout of the sites, and each site and season with a record, which get dots.
    pub records: Option<(&'a MapLayout, &'a [(u32, i32)])>,
    /// Whether a record can be older than the last frame.
    pub has_earlier_seasons: bool,
    /// Its name in a menu.
    pub label: String,
    /// The title of its last frame. That of another frame has the other's season.
    pub title: String,
    pub caption: String,
}
