#include "subgraph/simplify/simplify.h"

#include "subgraph/simplify/dead_nodes.h"
#include "subgraph/simplify/fixed_ranks.h"
#include "subgraph/simplify/rules.h"

namespace weft {
namespace {

// For a rule whose result is the same in exact arithmetic, but not to the last bit.
template <void (*kRule)(Rewriter&, const Node&)>
void by_algebra(Rewriter& rewriter, const Node& node) {
  if (rewriter.target().allows(WEFT_OPTIMIZE_ALGEBRA)) kRule(rewriter, node);
}

}  // namespace

// Each list relies on the form that those before it leave. In both functions, patterns are recognised before clamps
// and epilogues merge their last nodes with what follows.

void simplify(Graph& graph, const Target& target) {
  const std::vector<bool> fixed_ranks = find_fixed_ranks(graph);
  Rewriter rewriter(graph, share_nodes(std::move(graph.nodes)), target, fixed_ranks);
  rewriter.apply({drop_identity, by_algebra<simplify_square>, repeated_node_remover(), by_algebra<recognise_activation>,
                  by_algebra<recognise_norm>});
  rewriter.apply({merge_transposes, transpose_sinker(rewriter)});
  rewriter.apply({repeated_node_remover(), by_algebra<recognise_norm>, by_algebra<fold_scale_or_shift>, fold_clamp});
  rewriter.apply({merge_transposes, sink_dequantize, by_algebra<compute_on_codes>});
  graph.nodes = copy_nodes(rewriter.finish());
  drop_implied_pins(graph);
  drop_dead_nodes(graph);
  drop_unused_values(graph);
}

Schedule fuse(Graph& graph, Schedule nodes, const Target& target) {
  Rewriter rewriter(graph, std::move(nodes), target);
  rewriter.apply({repeated_node_remover(), fold_pad, tabulate_silu, by_algebra<recognise_activation>,
                  by_algebra<recognise_norm>, by_algebra<recognise_rotary>, by_algebra<recognise_attention>});
  rewriter.apply({by_algebra<normalise_before_transposes>, merge_movement, by_algebra<absorb_scale_or_shift>,
                  sink_reshapes, sink_transpose_for_free});
  rewriter.apply({absorb_input_movement, absorb_output_movement, by_algebra<absorb_operand_transpose>, fold_clamp});
  rewriter.apply({fuse_epilogue});
  rewriter.apply({concatenate_in_place});
  return rewriter.finish();
}

}  // namespace weft
