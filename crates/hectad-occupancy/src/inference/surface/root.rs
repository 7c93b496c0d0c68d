//! Rows of a square root of the posterior covariance, in chunks that stay in vector registers.

use hectad_latent::simd::{BLOCK_WIDTH, Block, prevent_loop_vectorisation};

const BLOCK_COUNT: usize = 8;
pub const CHUNK_WIDTH: usize = BLOCK_COUNT * BLOCK_WIDTH;
pub type RootChunk = [Block; BLOCK_COUNT];

/// `sums` plus chunk `index` of each of `rows`, times its factor.
#[inline(always)]
pub fn add_chunks<'a>(
    mut sums: RootChunk,
    index: usize,
    rows: impl Iterator<Item = (&'a [RootChunk], f32)>,
) -> RootChunk {
    for (row, factor) in rows {
        prevent_loop_vectorisation();
        for (sum, &block) in sums.iter_mut().zip(&row[index]) {
            sum.add_scaled(block, factor);
        }
    }
    sums
}

/// Adds each of `rows`, times its factor, to `sums`.
#[inline(always)]
pub fn add_rows<'a>(
    sums: &mut [RootChunk],
    rows: impl Iterator<Item = (&'a [RootChunk], f32)> + Clone,
) {
    for (index, chunk) in sums.iter_mut().enumerate() {
        *chunk = add_chunks(*chunk, index, rows.clone());
    }
}

#[inline(always)]
pub fn add_row(sums: &mut [RootChunk], row: &[RootChunk], factor: f32) {
    add_rows(sums, std::iter::once((row, factor)));
}

#[inline(always)]
pub fn scale_row(row: &mut [RootChunk], factor: f32) {
    for block in row.as_flattened_mut() {
        prevent_loop_vectorisation();
        *block = *block * factor;
    }
}

#[inline(always)]
pub fn compute_dot_product(left: &[RootChunk], right: &[RootChunk]) -> f32 {
    let mut partial_sums = [Block::default(); 4];
    for (left, right) in left.iter().zip(right) {
        prevent_loop_vectorisation();
        for block in 0..BLOCK_COUNT {
            let sum = partial_sums[block % 4];
            partial_sums[block % 4] = Block::from_fn(
                #[inline(always)]
                |lane| left[block].0[lane].mul_add(right[block].0[lane], sum.0[lane]),
            );
        }
    }
    let sums = (partial_sums[0] + partial_sums[1]) + (partial_sums[2] + partial_sums[3]);
    // Opaque, or the compiler narrows the loop's vectors to suit this sum.
    let sums = std::hint::black_box(sums).0;
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

pub fn iterate_entries(row: &[RootChunk]) -> impl Iterator<Item = f32> {
    row.as_flattened().iter().flat_map(|block| block.0)
}

/// The row whose entry in each column is `get_entry(column)`.
pub fn create_row(
    chunk_count: usize,
    get_entry: impl Fn(usize) -> f32,
) -> impl Iterator<Item = RootChunk> {
    (0..chunk_count).map(move |chunk| {
        std::array::from_fn(|block| {
            Block::from_fn(|lane| get_entry(chunk * CHUNK_WIDTH + block * BLOCK_WIDTH + lane))
        })
    })
}
