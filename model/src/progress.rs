/// How near code is to being ready to emit, on a target whose last passes insert waits and work around hazards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// The code has no waits yet, or is not known to have them.
    #[default]
    Early,
    HasWaits,
    /// All hazards are worked around but those on gfx12's SGPRs, which have a pass of their own.
    HasNops,
    Final,
    /// A log has shown the pass that makes the CFI directives fit the layout of the blocks.
    HasCfi,
}
