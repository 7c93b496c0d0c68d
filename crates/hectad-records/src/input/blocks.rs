//! A table as blocks of rows. One thread fetches the blocks, and any thread parses them.

use rayon::prelude::*;

use super::CellBlock;
use crate::{Error, Result};

pub(crate) type LazyBlock = Box<dyn FnOnce() -> Result<CellBlock> + Send>;
pub(crate) type BlockStream = Box<dyn Iterator<Item = Result<LazyBlock>> + Send>;

pub(crate) fn defer_block(
    parse_block: impl FnOnce() -> Result<CellBlock> + Send + 'static,
) -> LazyBlock {
    Box::new(parse_block)
}

/// Maps blocks on the current thread pool while the next are fetched, and passes the results to
/// `consume` in order. Returns the first error in that order.
pub(super) fn map_blocks_in_order<T: Send, E: From<Error> + Send>(
    mut blocks: BlockStream,
    map: impl Fn(CellBlock) -> std::result::Result<T, E> + Sync,
    mut consume: impl FnMut(T) -> std::result::Result<(), E> + Send,
) -> std::result::Result<(), E> {
    /// With more threads than this, the fetching thread is the bottleneck.
    const MAX_THREADS: usize = 8;
    let blocks_per_round = 4 * rayon::current_num_threads().min(MAX_THREADS);
    let mut has_failed = false;
    let mut fetch = move || -> Vec<Result<LazyBlock>> {
        let fetch_next = || {
            let block = (!has_failed).then(|| blocks.next())??;
            has_failed = block.is_err();
            Some(block)
        };
        std::iter::from_fn(fetch_next)
            .take(blocks_per_round)
            .collect()
    };
    let map_block = |block: Result<LazyBlock>| map(block?()?);
    let mut fetched_blocks = fetch();
    if fetched_blocks.len() == 1 {
        return consume(map_block(fetched_blocks.remove(0))?);
    }
    rayon::scope(|_| {
        let mut mapped_blocks: Vec<std::result::Result<T, E>> = Vec::new();
        while !(fetched_blocks.is_empty() && mapped_blocks.is_empty()) {
            let consume_all = || {
                mapped_blocks
                    .into_iter()
                    .try_for_each(|result| consume(result?))
            };
            let map_all = || {
                fetched_blocks
                    .into_par_iter()
                    .with_max_len(1)
                    .map(map_block)
                    .collect()
            };
            let consume_result;
            (consume_result, (fetched_blocks, mapped_blocks)) =
                rayon::join(consume_all, || rayon::join(&mut fetch, map_all));
            consume_result?;
        }
        Ok(())
    })
}
