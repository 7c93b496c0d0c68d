//! Zonal statistics from a GeoTIFF's first band, read one window at a time.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::Path;

use geotiff_reader::GeoTiffFile;

use crate::scanline::iterate_spans;
use crate::{Bounds, Ring};

/// A window has about this many pixels.
const WINDOW_PIXELS: i64 = 1 << 22;
const GDAL_METADATA_TAG: u16 = 42112;

/// How the pixels of a zone become one value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ZonalStatistic {
    /// Their mean.
    Mean,
    /// Their commonest value, and of several such the lowest.
    Mode,
}

/// An open GeoTIFF.
pub struct RasterReader {
    file: GeoTiffFile,
    nodata: Option<f64>,
    /// The scale and offset that GDAL applies to stored values.
    scaling: [f64; 2],
}

/// The pixels of one zone so far.
#[derive(Clone, Default)]
struct ZoneTotals {
    sum: f64,
    count: u64,
    /// For a mode, each class and its count.
    classes: Vec<(f64, u64)>,
}

impl ZoneTotals {
    const MAX_CLASS_COUNT: usize = 256;

    fn add(&mut self, pixels: &[f64], statistic: ZonalStatistic) -> io::Result<()> {
        for &value in pixels.iter().filter(|value| value.is_finite()) {
            (self.sum, self.count) = (self.sum + value, self.count + 1);
            if statistic == ZonalStatistic::Mean {
                continue;
            }
            match self.classes.iter().position(|class| class.0 == value) {
                Some(index) => self.classes[index].1 += 1,
                None if value.fract() == 0.0 && self.classes.len() < Self::MAX_CLASS_COUNT => {
                    self.classes.push((value, 1))
                }
                None => {
                    return Err(io::Error::other(
                        "a mode needs a few whole-numbered classes; take the mean instead",
                    ));
                }
            }
        }
        Ok(())
    }

    fn finish(&self) -> f64 {
        let mode = self
            .classes
            .iter()
            .max_by(|a, b| a.1.cmp(&b.1).then(b.0.total_cmp(&a.0)));
        mode.map_or(self.sum / self.count as f64, |class| class.0)
    }
}

impl RasterReader {
    /// Opens a GeoTIFF that has a position on the earth.
    pub fn open(path: &Path) -> io::Result<Self> {
        std::fs::metadata(path)?;
        let explain = |cause| {
            io::Error::other(format!(
                "it is not a GeoTIFF ({cause}); convert it, as with gdal_translate"
            ))
        };
        let file = GeoTiffFile::open(path).map_err(explain)?;
        if file.geo_to_pixel(0.0, 0.0).is_none() {
            return Err(io::Error::other(
                "it does not say where its pixels are; georeference it",
            ));
        }
        let directory = file
            .tiff()
            .ifd(file.base_ifd_index())
            .map_err(io::Error::other)?;
        let metadata = directory
            .tag(GDAL_METADATA_TAG)
            .and_then(|tag| tag.value.as_str())
            .unwrap_or_default();
        let find_item = |role: &str| {
            metadata
                .split_once(&format!("sample=\"0\" role=\"{role}\">"))?
                .1
                .split('<')
                .next()?
                .trim()
                .parse()
                .ok()
        };
        let scaling = [
            find_item("scale").unwrap_or(1.0),
            find_item("offset").unwrap_or(0.0),
        ];
        Ok(Self {
            nodata: file.nodata().and_then(|text| text.trim().parse().ok()),
            scaling,
            file,
        })
    }

    /// The EPSG code of its coordinate reference system, if it has one.
    pub fn epsg_code(&self) -> Option<u32> {
        self.file.epsg()
    }

    /// Its extent, in its own coordinates.
    pub fn bounds(&self) -> Bounds {
        let [west, south, east, north] = self.file.geo_bounds().unwrap_or_default();
        Bounds::from_points(&[[west, south], [east, north]])
    }

    /// A window's values row by row, with NaN for missing ones.
    fn read_window(&self, rows: &Range<i64>, columns: &Range<i64>) -> io::Result<Vec<f64>> {
        let directory = self
            .file
            .tiff()
            .ifd(self.file.base_ifd_index())
            .map_err(io::Error::other)?;
        let layout = directory.raster_layout().map_err(io::Error::other)?;
        let [top, left, height, width] = [
            rows.start,
            columns.start,
            rows.end - rows.start,
            columns.end - columns.start,
        ]
        .map(|count| count as usize);
        macro_rules! read_as {
            ($sample:ty) => {{
                let window = self
                    .file
                    .read_band_window::<$sample>(0, top, left, height, width)
                    .map_err(io::Error::other)?;
                let nodata = self.nodata.map(|nodata| {
                    if layout.sample_format == 3 {
                        nodata as $sample as f64
                    } else {
                        nodata
                    }
                });
                let convert = |value: f64| {
                    if Some(value) == nodata {
                        f64::NAN
                    } else {
                        value * self.scaling[0] + self.scaling[1]
                    }
                };
                Ok(window.iter().map(|&value| convert(value as f64)).collect())
            }};
        }
        match (layout.sample_format, layout.bytes_per_sample) {
            (1, 1) => read_as!(u8),
            (1, 2) => read_as!(u16),
            (1, 4) => read_as!(u32),
            (1, 8) => read_as!(u64),
            (2, 1) => read_as!(i8),
            (2, 2) => read_as!(i16),
            (2, 4) => read_as!(i32),
            (2, 8) => read_as!(i64),
            (3, 4) => read_as!(f32),
            (3, 8) => read_as!(f64),
            _ => Err(io::Error::other(
                "its type of pixel is not supported; convert it to Float32",
            )),
        }
    }

    /// `zone` in units of pixels. One that holds no pixel's centre becomes the pixel under its own.
    fn convert_to_pixels(&self, zone: &Ring) -> Ring {
        let corners = Ring::from_iter(
            zone.iter()
                .filter_map(|&[x, y]| self.file.geo_to_pixel(x, y))
                .map(<[f64; 2]>::from),
        );
        if corners.is_empty()
            || iterate_spans(&corners, 0..self.file.height().into())
                .any(|(_, columns)| !columns.is_empty())
        {
            return corners;
        }
        let [x, y] = [0, 1].map(|axis| {
            (corners.iter().map(|corner| corner[axis]).sum::<f64>() / corners.len() as f64).floor()
        });
        vec![[x, y], [x + 1.0, y], [x + 1.0, y + 1.0], [x, y + 1.0]]
    }

    /// For each convex zone in the raster's coordinates, the `statistic` of the pixels whose centres
    /// it holds. It is NaN if none of them has a value.
    pub fn summarise_zones(
        &self,
        zones: &[Ring],
        statistic: ZonalStatistic,
    ) -> io::Result<Vec<f64>> {
        let zones = Vec::from_iter(zones.iter().map(|zone| self.convert_to_pixels(zone)));
        let size = [self.file.width(), self.file.height()].map(i64::from);
        let directory = self
            .file
            .tiff()
            .ifd(self.file.base_ifd_index())
            .map_err(io::Error::other)?;
        // A strip is decoded whole, so a window spans the width.
        let window_width = if directory.is_tiled() {
            WINDOW_PIXELS.isqrt()
        } else {
            size[0].max(1)
        };
        let window_size = [window_width, (WINDOW_PIXELS / window_width).max(1)];
        let mut zones_by_window: BTreeMap<[i64; 2], Vec<usize>> = BTreeMap::new();
        for (index, zone) in zones.iter().enumerate() {
            let bounds = Bounds::from_points(zone);
            let list_windows = |axis: usize| {
                let (first_pixel, last_pixel) = (
                    (bounds.min[axis].floor() as i64).max(0),
                    (bounds.max[axis].floor() as i64).min(size[axis] - 1),
                );
                (first_pixel / window_size[axis]..=last_pixel / window_size[axis])
                    .filter(move |_| first_pixel <= last_pixel)
            };
            for row in list_windows(1) {
                list_windows(0).for_each(|column| {
                    zones_by_window
                        .entry([column, row])
                        .or_default()
                        .push(index)
                });
            }
        }
        let mut totals = vec![ZoneTotals::default(); zones.len()];
        for (window, members) in zones_by_window {
            let [columns, rows] = [0, 1].map(|axis| {
                window[axis] * window_size[axis]
                    ..((window[axis] + 1) * window_size[axis]).min(size[axis])
            });
            let pixels = self.read_window(&rows, &columns)?;
            for index in members {
                for (row, span) in iterate_spans(&zones[index], rows.clone()) {
                    let locate = |column: i64| {
                        ((row - rows.start) * (columns.end - columns.start)
                            + column.clamp(columns.start, columns.end)
                            - columns.start) as usize
                    };
                    totals[index].add(&pixels[locate(span.start)..locate(span.end)], statistic)?;
                }
            }
        }
        Ok(totals.iter().map(ZoneTotals::finish).collect())
    }
}
