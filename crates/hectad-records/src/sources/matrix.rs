//! Detection matrices: one row for each site, and a column of outcomes for each visit or species.

use std::collections::{BTreeMap, HashSet};

use hectad_data::{Column, Factor, Message, Table, message};

use crate::column_roles::ColumnRoles;
use crate::date::{DateParser, ParsedDate, parse_month_name};
use crate::error::format_truncated_list;
use crate::format::Format;
use crate::input::{CellBlock, SourceTable, parse_number};
use crate::limits::VALID_YEARS;
use crate::names::parse_bool;
use crate::role::normalise_header;
use crate::runs::concatenate_columns;
use crate::taxon::has_latin_suffix;
use crate::{Error, Result, Role};

/// Stems of column names that can only mean outcomes.
const OUTCOME_STEMS: &str =
    "y det detected detection detections pres present presence pa count counts";
/// Stems that name the visit itself, and so suggest outcomes.
const VISIT_STEMS: &str = "v visit o occ occasion s survey rep replicate r day d week w night session check round c x year yr";
/// Stems of columns that are numbered species, and must not be read as visits.
const SPECIES_STEMS: &str = "sp spp spec species taxon taxa otu asv";
/// Headers of a site column that has no usual name. R leaves that of its row names empty.
const SITE_HEADERS: [&str; 9] = [
    "", "id", "x", "name", "point", "pointid", "unit", "camera", "quadrat",
];

/// What a set of columns have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum ColumnFamily {
    Dates,
    Months,
    Species,
    /// Names with these letters and this many numbers, such as `det.1` or `Y2019_V2`.
    Numbered(String, usize),
}

/// The date in a column's name, without the `X` and the dots that R adds.
pub(super) fn parse_header_date(name: &str) -> Option<&str> {
    let text = name.strip_prefix('X').unwrap_or(name);
    matches!(
        DateParser::new(None).parse(text),
        ParsedDate::Day(..) | ParsedDate::Ambiguous
    )
    .then_some(text)
}

fn parse_header_numbers(name: &str) -> Vec<u32> {
    let digit_runs = name.split(|character: char| !character.is_ascii_digit());
    digit_runs
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

/// `wind` from `wind.3`.
fn get_stem(name: &str) -> &str {
    let stem = name
        .split(|character: char| character.is_ascii_digit())
        .next();
    stem.unwrap_or("").trim_end_matches(['.', '_', ' ', '-'])
}

fn classify_header(name: &str) -> Option<ColumnFamily> {
    let words = Vec::from_iter(
        name.split(|character: char| !character.is_alphabetic())
            .filter(|word| !word.is_empty()),
    );
    let number_count = parse_header_numbers(name).len();
    match words[..] {
        _ if parse_header_date(name).is_some() => Some(ColumnFamily::Dates),
        [word] if word.len() >= 3 && parse_month_name(word).is_some() => Some(ColumnFamily::Months),
        _ if number_count > 0 => Some(ColumnFamily::Numbered(
            words.concat().to_lowercase(),
            number_count,
        )),
        [genus, epithet] if genus.starts_with(char::is_uppercase) && has_latin_suffix(epithet) => {
            Some(ColumnFamily::Species)
        }
        _ => None,
    }
}

fn group_by_family<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<ColumnFamily, Vec<usize>> {
    let mut families = BTreeMap::<_, Vec<usize>>::new();
    for (column, name) in names.enumerate() {
        if let Some(family) = classify_header(name) {
            families.entry(family).or_default().push(column);
        }
    }
    families
}

/// The largest value of `columns`, if nearly all their cells are outcomes and some are zeros.
pub(super) fn find_max_outcome(sample: &CellBlock, columns: &[usize]) -> Option<f64> {
    let (mut cell_count, mut other_count, mut has_zero, mut max_outcome) = (0, 0, false, 0.0);
    for cell in sample
        .rows()
        .flat_map(|row| columns.iter().map(move |&column| row.get(column)))
    {
        cell_count += 1;
        match parse_number(cell).or_else(|| parse_bool(cell).map(f64::from)) {
            Some(value) if value.is_nan() => cell_count -= 1,
            Some(value) if value >= 0.0 && value.fract() == 0.0 => {
                has_zero |= value == 0.0;
                max_outcome = value.max(max_outcome);
            }
            _ => other_count += 1,
        }
    }
    (has_zero && 20 * other_count <= cell_count).then_some(max_outcome)
}

/// Finds the outcome columns of a matrix, and its site column. Other tables are left unchanged.
pub(super) fn detect_matrix(roles: &mut ColumnRoles, sample: &CellBlock) -> Result<()> {
    let has_visit_keys = roles.has(Role::Visit) || roles.has_date_column();
    let is_candidate = match roles.format {
        Format::UnmarkedWide => true,
        Format::Records => !(roles.has(Role::Species) && has_visit_keys),
        Format::Visits => !has_visit_keys,
        _ => false,
    };
    if !is_candidate {
        return Ok(());
    }
    let explicit_column = roles
        .get(Role::Detected)
        .filter(|_| roles.is_explicit(Role::Detected));
    let compute_score = |family: &ColumnFamily, columns: &[usize]| {
        let is_listed = |stems: &str| {
            let stem = normalise_header(get_stem(&roles.header[columns[0]]));
            stem.is_empty() || stems.split(' ').any(|listed_stem| listed_stem == stem)
        };
        match family {
            _ if let Some(column) = explicit_column => columns.contains(&column).then_some(4),
            ColumnFamily::Numbered(letters, _) if letters == "y" => Some(4),
            _ if columns.len() < 2
                || (*family == ColumnFamily::Species) != has_visit_keys
                    && !matches!(family, ColumnFamily::Numbered(..)) =>
            {
                None
            }
            _ => match (family, find_max_outcome(sample, columns)?) {
                (ColumnFamily::Numbered(..), _) if is_listed(OUTCOME_STEMS) => Some(3),
                (ColumnFamily::Numbered(..), _) if is_listed(VISIT_STEMS) => Some(2),
                (ColumnFamily::Numbered(..), _) if is_listed(SPECIES_STEMS) => None,
                (ColumnFamily::Numbered(..), max_outcome) => {
                    (max_outcome <= 1.0 && !has_visit_keys).then_some(1)
                }
                _ => Some(2),
            },
        }
    };
    let families = group_by_family(roles.header.iter().map(String::as_str));
    let mut candidates = Vec::from_iter(
        families
            .iter()
            .filter_map(|(family, columns)| Some((compute_score(family, columns)?, columns))),
    );
    let best_score = candidates.iter().map(|(score, _)| *score).max();
    candidates.retain(|(score, _)| Some(*score) == best_score);
    match candidates[..] {
        [] => return Ok(()),
        [(_, columns)] => roles.wide_format_columns = columns.clone(),
        _ => {
            let names = format_truncated_list(
                candidates
                    .iter()
                    .map(|(_, columns)| &roles.header[columns[0]]),
                5,
            );
            let remedy = Message::option_with_value(
                "column",
                format!("detected={}", roles.header[candidates[0].1[0]]),
            );
            let problem = message!(
                "looks like a detection matrix, but several sets of columns could be its outcomes ({names}); name one column of the right set, as in {}",
                remedy
            );
            return Err(Error::in_file(&roles.file, problem));
        }
    }
    if roles.format != Format::UnmarkedWide {
        roles.format = Format::DetectionMatrix;
        assign_site_column(roles, sample)?;
    }
    Ok(())
}

/// Takes the first column for the site if it holds ids. Without one, rows are numbered.
fn assign_site_column(roles: &mut ColumnRoles, sample: &CellBlock) -> Result<()> {
    if roles.has(Role::Site) || roles.is_explicit(Role::Site) {
        return Ok(());
    }
    let ids = HashSet::<&str>::from_iter(sample.rows().map(|row| row.get(0)));
    let is_unique_text =
        ids.len() == sample.len() && ids.iter().all(|id| parse_number(id).is_none());
    let is_id_header = SITE_HEADERS.contains(&&*normalise_header(&roles.header[0]));
    let is_unassigned = !roles.wide_format_columns.contains(&0)
        && (!roles.has_role_for_column(0) || roles.get(Role::X) == Some(0) && !roles.has(Role::Y));
    if is_unassigned && (is_id_header || is_unique_text) {
        roles.set(Role::Site, Some(0));
    } else if [Role::Species, Role::Season, Role::Date, Role::Visit]
        .iter()
        .any(|&role| roles.has(role))
    {
        return Err(roles.make_missing_column_error("the site", Role::Site));
    }
    Ok(())
}

/// The season and the visit number of each of the columns with these `numbers`.
///
/// Two numbers are a season and a visit. So are the digits of `det991`, `det992`, `det001` and
/// `det002`. A single number that is a year is a season with one visit.
fn decode_visit_labels(numbers: &[Vec<u32>]) -> (Option<Vec<f64>>, Vec<f64>) {
    let get_part = |part: &dyn Fn(&Vec<u32>) -> u32| {
        Vec::from_iter(numbers.iter().map(|numbers| f64::from(part(numbers))))
    };
    if numbers[0].len() > 1 {
        return (
            Some(get_part(&|numbers| numbers[0])),
            get_part(&|numbers| numbers[1]),
        );
    }
    if numbers
        .iter()
        .all(|numbers| VALID_YEARS.contains(&(numbers[0] as i32)))
    {
        return (
            Some(get_part(&|numbers| numbers[0])),
            vec![1.0; numbers.len()],
        );
    }
    let blocks = Vec::from_iter(numbers.chunk_by(|a, b| a[0] / 10 == b[0] / 10));
    let is_numbered_from_one = |block: &&[Vec<u32>]| {
        block.len() > 1
            && block
                .iter()
                .map(|numbers| numbers[0] % 10)
                .eq(1..=block.len() as u32)
    };
    if blocks.len() < 2 || !blocks.iter().all(is_numbered_from_one) {
        return (None, get_part(&|numbers| numbers[0]));
    }
    let first_prefix = numbers[0][0] / 10;
    let wraps_century =
        blocks.iter().any(|block| block[0][0] / 10 < first_prefix) && first_prefix < 100;
    let to_season = |numbers: &Vec<u32>| match numbers[0] / 10 {
        prefix if wraps_century => prefix + if prefix < first_prefix { 2000 } else { 1900 },
        prefix => prefix,
    };
    (
        Some(get_part(&to_season)),
        get_part(&|numbers| numbers[0] % 10),
    )
}

/// Reshapes a matrix to one row for each of its outcome cells.
pub(super) fn reshape_matrix(
    wide_table: &SourceTable,
    roles: &ColumnRoles,
) -> Result<(Table, Vec<u32>)> {
    let (names, columns): (Vec<&str>, Vec<&Column>) = wide_table.table.columns().unzip();
    let families = group_by_family(names.iter().copied());
    let outcome_family = match roles.wide_format_columns.first() {
        Some(&column) => classify_header(&roles.header[column]),
        None => Some(ColumnFamily::Numbered("y".into(), 1)),
    };
    let Some((family, outcome_columns)) =
        outcome_family.and_then(|family| families.get_key_value(&family))
    else {
        return Err(Error::in_file(
            wide_table.name(),
            "the outcomes of a wide table must be in columns y.1, y.2 and so on",
        ));
    };
    let list_numbers = |columns: &[usize]| {
        Vec::from_iter(
            columns
                .iter()
                .map(|&column| parse_header_numbers(names[column])),
        )
    };
    let outcome_numbers = list_numbers(outcome_columns);
    let (row_count, width) = (wide_table.table.rows() as u32, outcome_columns.len() as u32);
    let list_cells = || (0..row_count).flat_map(|row| (0..width).map(move |visit| (row, visit)));
    let source_rows = Vec::from_iter(list_cells().map(|(row, _)| row));
    let visit_indices = Vec::from_iter(list_cells().map(|(_, visit)| visit));
    let stacked_rows = Vec::from_iter(list_cells().map(|(row, visit)| visit * row_count + row));
    let stack_columns = |indices: &[usize]| {
        concatenate_columns(&Vec::from_iter(
            indices.iter().map(|&index| columns[index].clone()),
        ))
        .take(&stacked_rows)
    };

    let mut long_table = Table::new(source_rows.len());
    let mut is_stacked = vec![false; names.len()];
    let mut blocks = BTreeMap::from([(
        outcome_columns[0],
        ("detected", stack_columns(outcome_columns)),
    )]);
    outcome_columns
        .iter()
        .for_each(|&index| is_stacked[index] = true);
    // Beside `y.1`, the columns `x1`, `x2` and `x3` are three site covariates.
    let has_separator = |index: usize| {
        !names[index][get_stem(names[index]).len()..]
            .starts_with(|character: char| character.is_ascii_digit())
    };
    for (_, indices) in families.iter().filter(|(other_family, _)| {
        *other_family != family && matches!(other_family, ColumnFamily::Numbered(..))
    }) {
        let mut sorted_indices = indices.clone();
        sorted_indices.sort_by_cached_key(|&index| {
            outcome_numbers
                .iter()
                .position(|numbers| *numbers == parse_header_numbers(names[index]))
        });
        if list_numbers(&sorted_indices) == outcome_numbers
            && (has_separator(indices[0]) || !has_separator(outcome_columns[0]))
        {
            indices.iter().for_each(|&index| is_stacked[index] = true);
            blocks.insert(
                indices[0],
                (get_stem(names[indices[0]]), stack_columns(&sorted_indices)),
            );
        }
    }
    for (index, name) in names.iter().enumerate() {
        match blocks.remove(&index) {
            Some((stem, column)) => long_table.insert(stem, column),
            None if !is_stacked[index] => {
                long_table.insert(name, columns[index].take(&source_rows))
            }
            None => {}
        }
    }

    let headers = outcome_columns.iter().map(|&index| names[index]);
    let mut insert_labels =
        |name, labels: Column| long_table.insert(name, labels.take(&visit_indices));
    match family {
        ColumnFamily::Dates => insert_labels(
            "date",
            Factor::from_values(headers.map(parse_header_date)).into(),
        ),
        ColumnFamily::Months => {
            insert_labels("visit", Vec::from_iter((1..=width).map(f64::from)).into())
        }
        ColumnFamily::Species => {
            let species = Vec::from_iter(headers.map(|name| name.replace(['.', '_'], " ")));
            insert_labels(
                "species",
                Factor::from_values(species.iter().map(|name| Some(&**name))).into(),
            );
        }
        ColumnFamily::Numbered(..) => {
            let (seasons, visits) = decode_visit_labels(&outcome_numbers);
            seasons
                .into_iter()
                .for_each(|seasons| insert_labels("season", seasons.into()));
            insert_labels("visit", visits.into());
        }
    }
    Ok((long_table, source_rows))
}
