//! Which detections are certain, and which may be false.

/// Flags have one element for each retained trial. Records are sorted site ids and season indices.
pub struct Certainty {
    pub is_certain: Vec<bool>,
    /// The trials on which a false record is possible, unless all are.
    pub allows_false: Option<Vec<bool>>,
    /// The detections that could have been either certain or doubtful.
    pub is_assessed: Vec<bool>,
    pub certain_records: Vec<(u32, u32)>,
    /// The doubtful records that the likelihood does not read.
    pub unread_records: Vec<(u32, u32)>,
}
