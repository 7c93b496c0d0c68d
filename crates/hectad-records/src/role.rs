//! Column roles, and the column names that are recognised for each.

use std::fmt;
use std::str::FromStr;

use crate::option_values::{make_invalid_option_error, serde_as_text};
use crate::{Error, Result};

macro_rules! roles {
    ($($(#[$doc:meta])* $role:ident $name:literal: $columns:literal,)+) => {
        /// What a column means, as named in `--column ROLE=NAME`.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Role { $($(#[$doc])* $role),+ }

        /// Each role with its name and the normalised column names that match it, in order of
        /// precedence.
        pub(crate) const ROLES: &[(Role, &str, &str)] = &[$((Role::$role, $name, $columns)),+];
    };
}

roles! {
    /// The taxon's name or code.
    Species "species": "taxonspeciesname species scientificname speciesname taxon taxonname \
        latinname sciname acceptedname recommendedtaxonname taxa speciescode commonname \
        vernacularname speciesid spp sp specificepithet epithet",
    /// The site's name.
    Site "site": "site siteid sitecode sitename localityid locationid location plot plotid station \
        stationid transect transectid locality locationname",
    /// The date, or the start of a range.
    Date "date": "date eventdate observationdate observedon startdate datefrom visitdate surveydate \
        recorddate obsdate dateobserved sampledate samplingdate datetime timestamp datum",
    /// The end of a range of dates.
    EndDate "end_date": "enddate dateto eventdateend",
    /// iRecord's code for how exact the date is.
    DateType "date_type": "datetype",
    /// The year, where the date is split.
    Year "year": "year startdateyear yr",
    /// The month, where the date is split.
    Month "month": "month startdatemonth",
    /// The day of the month, where the date is split.
    Day "day": "day startdateday",
    /// The time of day.
    Time "time": "time starttime eventtime timeobservationsstarted",
    /// A British, Irish or Channel Islands grid reference.
    Gridref "gridref": "gridref gridreference outputmapref osgr osgridref osgridreference ngr \
        mapref spatialreference gridsquare kmsq monad tetrad hectad osgr1km osgr2km osgr10km",
    /// WGS84 latitude.
    Latitude "latitude": "decimallatitude latitude lat latitudewgs84 latdd",
    /// WGS84 longitude.
    Longitude "longitude": "decimallongitude longitude lon long lng longitudewgs84 \
        londd",
    /// The easting in the system of `--crs`.
    X "x": "easting eastings x xcoord utmx",
    /// The northing in the system of `--crs`.
    Y "y": "northing northings y ycoord utmy",
    /// The radius in metres within which the record lies.
    Uncertainty "uncertainty": "coordinateuncertaintyinmeters coordinateuncertaintym \
        coordinateuncertaintyinmetres publicpositionalaccuracy positionalaccuracy \
        coordinateuncertainty uncertainty coordinateaccuracyclass coordinateaccuracy",
    /// Who made the record.
    Recorder "recorder": "recorder recordedby observerid observer userid userlogin recorderid \
        recorders recordername observername surveyor surveyors observedby \
        collector collectors collectedby collectorname",
    /// Present or absent.
    Status "status": "occurrencestatus presenceabsence presentabsent status",
    /// True for an absence.
    ZeroAbundance "zero_abundance": "zeroabundance",
    /// How many were found; 0 is an absence.
    Count "count": "count individualcount observationcount abundance organismquantity \
        quantity individuals numberofindividuals",
    /// The taxon's rank.
    Rank "rank": "taxonrank rank",
    /// The verdict of a verifier.
    Verification "verification": "verificationstatus1 identificationverificationstatus \
        verificationstatus verification verificationstatus2 validationstatus validation \
        recordstatus verified",
    /// True for a captive or cultivated organism.
    Captive "captive": "captivecultivated captive degreeofestablishment",
    /// True where the coordinates were moved to hide the location.
    Obscured "obscured": "coordinatesobscured",
    /// A visit's outcome.
    Detected "detected": "detected detection detections speciesobserved det",
    /// A visit's number within its site and season.
    Visit "visit": "visit visitnumber visitno occasion replicate rep survey surveynumber",
    /// The season's number.
    Season "season": "season",
    /// The day of the year, which makes a date together with the year.
    DayOfYear "day_of_year": "juliandate julianday julian yday doy dayofyear jday ordinalday \
        ordinaldate startdayofyear",
    /// The genus, where the species column holds only epithets.
    Genus "genus": "genus genericname",
    /// A doubt about the identification, such as `cf.`, or a broad sense, such as `agg.`.
    Qualifier "qualifier": "identificationqualifier namequalifier",
    /// The geodetic datum of the latitude and longitude.
    Datum "geodetic_datum": "geodeticdatum",
    /// The degrees to which the latitude and longitude were rounded.
    Precision "coordinate_precision": "coordinateprecision",
    /// True for a record that cannot be false. Without it, an accepting verdict says the same.
    Certain "certain": "certain iscertain",
    /// The group of species that are recorded together.
    TaxonGroup "taxon_group": "taxongroup taxongroupname taxonomicgroup speciesgroup informalgroup \
        iconictaxonname",
}

impl FromStr for Role {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let requested_key = normalise_header(text);
        let by_role_name = ROLES
            .iter()
            .find(|(_, name, _)| normalise_header(name) == requested_key);
        let find_by_alias = || {
            (ROLES.iter()).find(|(_, _, keys)| keys.split(' ').any(|alias| alias == requested_key))
        };
        by_role_name
            .or_else(find_by_alias)
            .map(|&(role, ..)| role)
            .ok_or_else(|| {
                let names: Vec<&str> = ROLES.iter().map(|(_, name, _)| *name).collect();
                let expected = format!("ROLE=NAME with one of the roles {}", names.join(", "));
                make_invalid_option_error("column", text, &expected)
            })
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(ROLES[*self as usize].1)
    }
}
serde_as_text!(Role, ",");

/// A column's name without case, spacing, punctuation or a Darwin Core prefix.
pub(crate) fn normalise_header(name: &str) -> String {
    let name = name.strip_prefix("dwc:").unwrap_or(name);
    let alphanumerics = name.chars().filter(|character| character.is_alphanumeric());
    alphanumerics.flat_map(char::to_lowercase).collect()
}

pub(crate) fn is_known_column(name: &str) -> bool {
    static KNOWN_HEADERS: std::sync::LazyLock<std::collections::HashSet<&str>> =
        std::sync::LazyLock::new(|| {
            let other_keys = "probability score visitcost travelcost deploymentid";
            let lists = ROLES.iter().map(|(_, _, keys)| *keys).chain([other_keys]);
            lists.flat_map(|keys| keys.split(' ')).collect()
        });
    name.len() < 50 && KNOWN_HEADERS.contains(&*normalise_header(name))
}

/// The column of this name; failing that, the first that differs only in case and punctuation.
pub fn find_column(header: &[impl AsRef<str>], name: &str) -> Option<usize> {
    let list_names = || header.iter().map(AsRef::as_ref);
    list_names()
        .position(|candidate| candidate == name.trim())
        .or_else(|| {
            let requested_key = Some(normalise_header(name)).filter(|key| !key.is_empty())?;
            list_names().position(|candidate| normalise_header(candidate) == requested_key)
        })
}
