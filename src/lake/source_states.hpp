#pragma once

#include "connect/source_state.hpp"
#include "lake/lake.hpp"

namespace hw::lake {

/// Fills `StoredTable::source` with what was committed by the writes whose rows each table still holds.
void read_source_states(Lake& lake, LakeState& state);

/// Records, in the open transaction, the files that `write` loaded and the connector's state after it.
void record_source_state(Lake& lake, const WriteRecord& write, const connect::SourceState& added);

}  // namespace hw::lake
