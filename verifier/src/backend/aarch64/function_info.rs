//! What the checks need of `machineFunctionInfo`.

use model::Function;

pub(super) struct Info {
    pub changes_streaming_mode: bool,
    /// The size of the largest area of scalable objects. `None` until the frame has been laid out.
    pub scalable_size: Option<i128>,
}

impl Info {
    pub fn of(function: &Function) -> Info {
        let sizes = ["stackSizeSVE", "stackSizeZPR", "stackSizePPR"].into_iter();
        Info {
            changes_streaming_mode: function
                .info("hasStreamingModeChanges")
                .is_some_and(|value| value.boolean() == Some(true)),
            scalable_size: sizes.filter_map(|key| function.info(key)?.integer()).max(),
        }
    }
}
