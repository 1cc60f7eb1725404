#include "onnx/scan.h"

#include "onnx/rules/helpers.h"

namespace weft::onnx {
namespace {

// (x) -> x with its turns in order along the first axis.
void order_scanned(const Operation& op) {
  const Value x = move_axis(op.input(0), op.integer("axis"), 0);
  op.finish(op.flag("reverse") ? reversed(x, 0) : x);
}

// The inverse.
void order_collected(const Operation& op) {
  const Value x = op.input(0);
  op.finish(move_axis(op.flag("reverse") ? reversed(x, 0) : x, 0, op.integer("axis")));
}

// (x, ...) -> the length of their first axes.
void count_turns(const Operation& op) {
  const Value length = size_of(op.input(0), 0);
  for (const Value x : op.inputs()) {
    if (equal(size_of(x, 0), length).integer() == 0) invalid("the scanned inputs differ in length");
  }
  op.finish(length);
}

void take_turn(const Operation& op) { op.finish(gather(op.input(0), op.input(1))); }

void as_list(const Operation& op) { op.finish(expand_dims(op.input(0), {0})); }

// A carried float16 becomes fp32 with the first arithmetic on it.
void widen(const Operation& op) {
  const Value x = op.input(0);
  op.finish(is_float(x.type()) ? convert(x, WEFT_F32) : x);
}

constexpr Rule kScanRules[] = {
    {"weft.scan.Listed", as_list},
    {"weft.scan.Widened", widen},
    {"weft.scan.Scanned", order_scanned, "axis reverse"},
    {"weft.scan.Collected", order_collected, "axis reverse"},
    {"weft.scan.Turns", count_turns},
    {"weft.scan.Turn", take_turn},
};

// The axis and the direction of one of the scanned inputs or outputs.
std::vector<Attribute> scan_order(const Node& scan, const std::string& side, size_t index, size_t count) {
  const auto entry = [&](const std::string& name) -> int64_t {
    const Attribute* list = attribute_named(scan.attributes, name);
    if (list && list->integers.size() != count) invalid("its ", name, " must have ", count, " entries");
    return list ? list->integers[index] : 0;
  };
  return {{"axis", {entry("scan_" + side + "_axes")}}, {"reverse", {entry("scan_" + side + "_directions")}}};
}

// No exporter's name begins with a control character.
std::string made_name(const char* role, size_t index = 0) { return sentence("\x01", role, index); }

}  // namespace

std::span<const Rule> scan_rules() { return kScanRules; }

Graph fit_loop_body(const Graph& body, size_t carried_count) {
  const std::string domain(kScanDomain);
  Graph fitted = body;
  if (!body.inputs.empty() && body.inputs[0].dims && body.inputs[0].dims->size() == 1) {
    fitted.inputs[0] = {made_name("scalar turn")};
    fitted.nodes.insert(fitted.nodes.begin(), {"Listed", domain, "", {fitted.inputs[0].name}, {body.inputs[0].name}});
  }
  for (size_t i = 1 + carried_count; i < body.outputs.size(); ++i) {
    fitted.outputs[i].name = made_name("part", i);
    fitted.nodes.push_back({"Widened", domain, "", {body.outputs[i].name}, {fitted.outputs[i].name}});
  }
  return fitted;
}

Graph scan_as_loop(const Node& scan) {
  const Attribute *given = attribute_named(scan.attributes, "body"),
                  *count = attribute_named(scan.attributes, "num_scan_inputs");
  if (!given || !given->graph || !count || count->integers.size() != 1) invalid("it lacks its body or num_scan_inputs");
  const auto scanned_count = static_cast<size_t>(count->integers[0]);
  const size_t state_count = scan.inputs.size() - scanned_count;
  const Graph& inner = *given->graph;
  if (scanned_count == 0 || scanned_count > scan.inputs.size() || inner.inputs.size() != scan.inputs.size() ||
      inner.outputs.size() != scan.outputs.size() || scan.outputs.size() < state_count) {
    invalid("its operands do not fit its body");
  }
  const std::string domain(kScanDomain);

  Graph outer;
  auto body = std::make_shared<Graph>(Graph{.initializers = inner.initializers, .value_infos = inner.value_infos});
  body->inputs = {{made_name("turn")}, {made_name("condition")}};
  body->outputs = {{made_name("condition")}};
  body->outputs.insert(body->outputs.end(), inner.outputs.begin(), inner.outputs.end());
  Node turns{"Turns", domain, scan.name, {}, {made_name("turns")}};
  Node loop{"Loop", "", scan.name, {made_name("turns"), ""}, {}, {{.name = "body", .graph = body}}};

  for (size_t i = 0; i < scan.inputs.size(); ++i) {
    const std::string input = made_name("input", i), ordered = made_name("ordered", i);
    outer.inputs.push_back({input});
    if (i < state_count) {
      loop.inputs.push_back(input);
      body->inputs.push_back(inner.inputs[i]);
      continue;
    }
    outer.nodes.push_back(
        {"Scanned", domain, scan.name, {input}, {ordered}, scan_order(scan, "input", i - state_count, scanned_count)});
    turns.inputs.push_back(ordered);
    body->nodes.push_back({"Turn", domain, scan.name, {ordered, made_name("turn")}, {inner.inputs[i].name}});
  }
  body->nodes.insert(body->nodes.end(), inner.nodes.begin(), inner.nodes.end());
  for (size_t i = 0; i < scan.outputs.size(); ++i) loop.outputs.push_back(made_name("result", i));
  outer.nodes.push_back(std::move(turns));
  outer.nodes.push_back(std::move(loop));

  for (size_t i = 0; i < scan.outputs.size(); ++i) {
    const std::string result = made_name("result", i), output = made_name("output", i);
    outer.outputs.push_back({i < state_count ? result : output});
    if (i < state_count) continue;
    const size_t collected_count = scan.outputs.size() - state_count;
    outer.nodes.push_back({"Collected",
                           domain,
                           scan.name,
                           {result},
                           {output},
                           scan_order(scan, "output", i - state_count, collected_count)});
  }
  return outer;
}

}  // namespace weft::onnx
