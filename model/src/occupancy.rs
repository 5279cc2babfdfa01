//! How many waves of a function a GPU can run at once.

/// As llc would report it, if the allocator needed no more registers than are live at once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Occupancy {
    /// For each execution unit.
    pub waves: u32,
    /// The most that any function can have.
    pub most_waves: u32,
    /// What keeps it from having more: kinds of register, "LDS", "work-group size" or "amdgpu-waves-per-eu".
    pub limited_by: Vec<&'static str>,
    pub lds_bytes: u32,
    /// One for each kind of register that can lower it.
    pub allowances: Vec<Allowance>,
    /// What may lower it further and is not in the file: "dynamic LDS" or "callees".
    pub not_counted: Vec<&'static str>,
}

/// The numbers of registers of one kind at which the occupancy changes, if all else stays.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allowance {
    pub kind: &'static str,
    /// The peak, or the highest register that the code names if that is more.
    pub used: u32,
    /// What a wave can have. The allocator spills the rest.
    pub most: u32,
    pub drops_above: Option<u32>,
    pub rises_at: Option<u32>,
}
