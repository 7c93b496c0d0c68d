//! The kinds of table that are recognised.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Records,
    Gbif,
    DarwinCore,
    DarwinCoreEvents,
    DarwinCoreEventOccurrences,
    Nbn,
    IRecord,
    INaturalist,
    EbirdObservations,
    EbirdSampling,
    CamtrapDeployments,
    CamtrapObservations,
    Visits,
    UnmarkedWide,
    UnmarkedLong,
    Portal,
    VisitList,
    MyEbird,
    DetectionMatrix,
    EncounterHistories,
    DetectionTotals,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Records => "records",
            Self::Gbif => "GBIF download",
            Self::DarwinCore => "Darwin Core",
            Self::DarwinCoreEvents => "Darwin Core events",
            Self::DarwinCoreEventOccurrences => "Darwin Core occurrences of events",
            Self::Nbn => "NBN Atlas export",
            Self::IRecord => "iRecord export",
            Self::INaturalist => "iNaturalist export",
            Self::EbirdObservations => "eBird observations",
            Self::EbirdSampling => "eBird sampling events",
            Self::CamtrapDeployments => "Camtrap DP deployments",
            Self::CamtrapObservations => "Camtrap DP observations",
            Self::Portal => "portal export",
            Self::VisitList => "list of visits",
            Self::MyEbird => "My eBird Data",
            Self::DetectionMatrix => "detection matrix",
            Self::EncounterHistories => "encounter histories",
            Self::DetectionTotals => "detections out of surveys",
            Self::Visits => "visit table",
            Self::UnmarkedWide => "unmarked wide table",
            Self::UnmarkedLong => "unmarked long table",
        }
    }

    pub fn is_visit_table(self) -> bool {
        self.is_wide() || matches!(self, Self::Visits | Self::UnmarkedLong)
    }

    /// Whether each row holds several visits.
    pub fn is_wide(self) -> bool {
        matches!(
            self,
            Self::UnmarkedWide
                | Self::DetectionMatrix
                | Self::EncounterHistories
                | Self::DetectionTotals
        )
    }

    pub fn is_ebird(self) -> bool {
        matches!(
            self,
            Self::EbirdObservations | Self::EbirdSampling | Self::MyEbird
        )
    }

    pub fn is_camtrap(self) -> bool {
        matches!(self, Self::CamtrapDeployments | Self::CamtrapObservations)
    }

    pub fn is_event_archive(self) -> bool {
        matches!(
            self,
            Self::DarwinCoreEvents | Self::DarwinCoreEventOccurrences
        )
    }

    /// Whether its rows are visits without species, which are in another table.
    pub fn has_no_species(self) -> bool {
        matches!(
            self,
            Self::EbirdSampling
                | Self::CamtrapDeployments
                | Self::DarwinCoreEvents
                | Self::VisitList
        )
    }

    /// Detects a portal's export from the normalised column names `keys`.
    pub fn detect_export(keys: &[String]) -> Option<Self> {
        let has_key = |expected_key: &str| keys.iter().any(|key| key == expected_key);
        let is_ebird = has_key("samplingeventidentifier");
        Some(match () {
            _ if has_key("detected") || has_key("speciesobserved") => return None,
            _ if has_key("submissionid") && has_key("allobsreported") => Self::MyEbird,
            // camtrapR's tables of stations and of records, and those of Wildlife Insights.
            _ if has_key("setupdate") && has_key("retrievaldate") => Self::CamtrapDeployments,
            _ if has_key("datetimeoriginal") && has_key("station") => Self::CamtrapObservations,
            _ if has_key("deploymentid")
                && has_key("startdate")
                && has_key("enddate")
                && !has_key("species") =>
            {
                Self::CamtrapDeployments
            }
            _ if has_key("deploymentid") && has_key("isblank") => Self::CamtrapObservations,
            _ if is_ebird && has_key("scientificname") => Self::EbirdObservations,
            _ if is_ebird && has_key("allspeciesreported") => Self::EbirdSampling,
            _ if has_key("deploymentid")
                && (has_key("deploymentstart") || has_key("start") && has_key("end")) =>
            {
                Self::CamtrapDeployments
            }
            _ if has_key("deploymentid") && has_key("observationtype") => Self::CamtrapObservations,
            _ if has_key("gbifid") => Self::Gbif,
            _ if has_key("nbnatlasrecordid") || has_key("osgr") && has_key("latitudewgs84") => {
                Self::Nbn
            }
            _ if has_key("outputmapref") => Self::IRecord,
            _ if has_key("observedon")
                && (has_key("qualitygrade") || has_key("coordinatesobscured")) =>
            {
                Self::INaturalist
            }
            _ if has_key("basisofrecord") && has_key("decimallatitude") => Self::DarwinCore,
            _ => return None,
        })
    }
}
