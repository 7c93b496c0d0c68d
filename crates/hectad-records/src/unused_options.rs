//! Notes on options that were given but do not apply to the data.

use hectad_data::{Message, message};

use crate::format::Format;
use crate::{InputSummary, ReadOptions, SeasonStart, Species};

/// A sentence for each option that could not apply to these data.
pub(crate) fn format_unused_option_notes(
    options: &ReadOptions,
    inputs: &[InputSummary],
    species: &[Species],
    has_dates: bool,
    has_locations: bool,
) -> Vec<Message> {
    let lacks_format = |format: Format| inputs.iter().all(|input| input.format != format.name());
    let no_dates_reason = (!has_dates).then_some("the data have no dates");
    let no_locations_reason =
        (!has_locations).then_some("the data have no coordinates or grid references");
    let no_names_reason = matches!(species, [only] if only.name.is_empty())
        .then_some("the data have no column of species");
    let no_workbook_reason = (inputs.iter().all(|input| !input.file.contains(", sheet ")))
        .then_some("no input is a workbook");
    let no_ebird_reason =
        lacks_format(Format::EbirdObservations).then_some("no input is from eBird");
    let no_cameras_reason =
        lacks_format(Format::CamtrapDeployments).then_some("no input is of camera traps");
    let has_custom_start = options.season_start != SeasonStart::default();
    let option_checks = [
        ("season-start", has_custom_start, no_dates_reason),
        ("date-order", options.date_order.is_some(), no_dates_reason),
        ("grid", options.grid.is_some(), no_locations_reason),
        ("crs", options.crs.is_some(), no_locations_reason),
        ("species", !options.species.is_empty(), no_names_reason),
        ("synonyms", options.synonyms.is_some(), no_names_reason),
        ("names", options.names.is_some(), no_names_reason),
        ("sheet", options.format.sheet.is_some(), no_workbook_reason),
        ("all-protocols", options.all_protocols, no_ebird_reason),
        (
            "occasion-days",
            options.occasion_days.is_some(),
            no_cameras_reason,
        ),
    ];
    let format_note = |(option, is_set, unused_reason): (&str, bool, Option<&str>)| {
        let reason = unused_reason.filter(|_| is_set)?;
        Some(message!(
            "{} has no effect, since {reason}.",
            Message::option(option)
        ))
    };
    option_checks.into_iter().filter_map(format_note).collect()
}
