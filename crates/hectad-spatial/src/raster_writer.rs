//! Values of polygons as a tiled, deflated GeoTIFF (OGC 19-008r4).

use std::io::{self, Cursor};

use tiff_core::{Compression, ExtraSample, PlanarConfiguration, Predictor, Tag, TagValue};
use tiff_writer::{ImageBuilder, TiffWriter, WriteOptions};

use crate::scanline::iterate_spans;
use crate::{Bounds, Ring};

const TILE_SIDE: u32 = 128;
/// Each band lists every tile, empty or not, so the extent is bounded.
const MAX_TILE_COUNT: f64 = 250_000.0;
/// Low levels are several times quicker, for files about a tenth larger.
const DEFLATE_LEVEL: u32 = 2;

/// A coordinate reference system by its EPSG code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RasterCrs {
    /// Longitude and latitude.
    Geographic(u16),
    /// Easting and northing.
    Projected(u16),
}

/// Which polygon each pixel of a north-up raster shows: the one that holds its centre.
pub struct RasterLayout {
    crs: RasterCrs,
    /// The top left corner.
    origin: [f64; 2],
    pixel_size: [f64; 2],
    size: [u32; 2],
    /// Sorted: a tile, a pixel of it, and that pixel's polygon.
    pixels: Vec<[u32; 3]>,
}

impl RasterLayout {
    /// The raster over convex `polygons`, with pixel edges at multiples of `pixel_size`. `None` if
    /// there are none, or they are spread over more than about four billion pixels.
    pub fn new(crs: RasterCrs, pixel_size: [f64; 2], polygons: &[Ring]) -> Option<Self> {
        const TOLERANCE_PIXELS: f64 = 1e-3;
        let bounds = Bounds::from_points(&polygons.concat());
        let first_pixel =
            [0, 1].map(|axis| (bounds.min[axis] / pixel_size[axis] + TOLERANCE_PIXELS).floor());
        let last_pixel =
            [0, 1].map(|axis| (bounds.max[axis] / pixel_size[axis] - TOLERANCE_PIXELS).ceil());
        let size = [0, 1].map(|axis| (last_pixel[axis] - first_pixel[axis]) as u32);
        let tile_counts = size.map(|pixel_count| pixel_count.div_ceil(TILE_SIDE));
        (1.0..=MAX_TILE_COUNT)
            .contains(&(f64::from(tile_counts[0]) * f64::from(tile_counts[1])))
            .then_some(())?;
        let mut pixels = Vec::new();
        for (index, polygon) in (0..).zip(polygons) {
            let corners = Ring::from_iter(polygon.iter().map(|[x, y]| {
                [
                    x / pixel_size[0] - first_pixel[0],
                    last_pixel[1] - y / pixel_size[1],
                ]
            }));
            for (row, columns) in iterate_spans(&corners, 0..size[1].into()) {
                for column in columns.start.max(0)..columns.end.min(size[0].into()) {
                    let [x, y] = [column as u32, row as u32];
                    pixels.push([
                        y / TILE_SIDE * tile_counts[0] + x / TILE_SIDE,
                        y % TILE_SIDE * TILE_SIDE + x % TILE_SIDE,
                        index,
                    ]);
                }
            }
        }
        pixels.sort_unstable();
        Some(Self {
            crs,
            origin: [
                first_pixel[0] * pixel_size[0],
                last_pixel[1] * pixel_size[1],
            ],
            pixel_size,
            size,
            pixels,
        })
    }

    fn list_geo_tags(&self, bands: &[(&str, &[f32])]) -> [Tag; 5] {
        let (model_type, crs_key, code) = match self.crs {
            RasterCrs::Projected(code) => (1, 3072, code),
            RasterCrs::Geographic(code) => (2, 2048, code),
        };
        // A header, the model type, pixels as areas, and the system.
        let geo_keys = [
            [1, 1, 0, 3],
            [1024, 0, 1, model_type],
            [1025, 0, 1, 1],
            [crs_key, 0, 1, code],
        ];
        let describe_band = |(index, (name, _)): (usize, &(&str, _))| {
            format!(r#"<Item name="DESCRIPTION" sample="{index}" role="description">{name}</Item>"#)
        };
        let descriptions = String::from_iter(bands.iter().enumerate().map(describe_band));
        let (pixel_scale, tiepoint, geo_key_directory, gdal_metadata, gdal_nodata) =
            (33550, 33922, 34735, 42112, 42113);
        [
            Tag::new(
                pixel_scale,
                TagValue::Double(vec![self.pixel_size[0], self.pixel_size[1], 0.0]),
            ),
            Tag::new(
                tiepoint,
                TagValue::Double(vec![0.0, 0.0, 0.0, self.origin[0], self.origin[1], 0.0]),
            ),
            Tag::new(geo_key_directory, TagValue::Short(geo_keys.concat())),
            Tag::new(
                gdal_metadata,
                TagValue::Ascii(format!("<GDALMetadata>{descriptions}</GDALMetadata>")),
            ),
            Tag::new(gdal_nodata, TagValue::Ascii("nan".into())),
        ]
    }

    /// A GeoTIFF of `bands`, each a name of ASCII letters, digits and underscores, and a value for each polygon.
    pub fn encode_geotiff(&self, bands: &[(&str, &[f32])]) -> io::Result<Vec<u8>> {
        let encode = || {
            let image = ImageBuilder::new(self.size[0], self.size[1])
                .sample_type::<f32>()
                .samples_per_pixel(bands.len() as u16)
                .extra_samples(vec![
                    ExtraSample::Unspecified;
                    bands.len().saturating_sub(1)
                ])
                .planar_configuration(PlanarConfiguration::Planar)
                .tiles(TILE_SIDE, TILE_SIDE)
                .compression(Compression::Deflate)
                .deflate_level(DEFLATE_LEVEL)
                .predictor(Predictor::FloatingPoint);
            let mut writer = TiffWriter::new(Cursor::new(Vec::new()), WriteOptions::default())?;
            let handle = writer.add_image(
                self.list_geo_tags(bands)
                    .into_iter()
                    .fold(image, ImageBuilder::tag),
            )?;
            let tile_count = self.size[0].div_ceil(TILE_SIDE) * self.size[1].div_ceil(TILE_SIDE);
            let mut samples = vec![f32::NAN; TILE_SIDE.pow(2) as usize];
            for (band, (_, values)) in bands.iter().enumerate() {
                let mut filled_tiles = self.pixels.chunk_by(|a, b| a[0] == b[0]).peekable();
                for tile in 0..tile_count {
                    let block = band * tile_count as usize + tile as usize;
                    let Some(pixels) = filled_tiles.next_if(|pixels| pixels[0][0] == tile) else {
                        writer.write_block_sparse(&handle, block)?;
                        continue;
                    };
                    samples.fill(f32::NAN);
                    pixels.iter().for_each(|&[_, pixel, polygon]| {
                        samples[pixel as usize] = values[polygon as usize]
                    });
                    writer.write_block(&handle, block, &samples)?;
                }
            }
            writer.finish()
        };
        encode().map(Cursor::into_inner).map_err(io::Error::other)
    }
}
