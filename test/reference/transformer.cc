#include <algorithm>
#include <cmath>

#include "reference/reference.h"

namespace weft::test {
namespace {

void attention_reference(const Evaluation& e) {
  const Tensor &query = e.input(0), &key = e.input(1), &value = e.input(2);
  const size_t last = query.dims.size() - 1, depth = query.dims[last], width = value.dims[last],
               queries = query.dims[last - 1];
  const size_t length = e.has_input(4) ? e.input(4).code(0) : key.dims[last - 1];
  const double scale = e.node.attention.scale != 0 ? e.node.attention.scale : 1 / std::sqrt(depth);
  const std::vector<double> q = query.values(), k = key.values(), v = value.values();
  Dims dims = query.dims;
  dims[last] = width;
  Tensor& y = e.output().resize(dims);
  for (size_t row = 0; row * width < y.size(); ++row) {
    Dims index = y.index(row * width);
    const size_t first_key = row / queries / (query.dims[last - 2] / key.dims[last - 2]) * key.dims[last - 1];
    std::vector<double> scores(length);
    double max = -INFINITY, total = 0;
    for (size_t j = 0; j < length; ++j) {
      for (size_t c = 0; c < depth; ++c) scores[j] += scale * q[row * depth + c] * k[(first_key + j) * depth + c];
      index[last] = j;
      const double mask = e.has_input(3) ? e.input(3).get(e.input(3).broadcast_offset(index)) : 0;
      scores[j] += !e.has_input(3) || e.input(3).is_float() ? mask : mask != 0 ? 0 : -INFINITY;
      if (e.node.attention.causal && j + queries > length + row % queries) scores[j] = -INFINITY;
      const size_t window = e.node.attention.window;
      if (window != 0 && j + queries + window <= length + row % queries) scores[j] = -INFINITY;
      max = std::max(max, scores[j]);
    }
    for (double& score : scores) total += score = std::exp(score - max);
    for (size_t c = 0; c < width; ++c) {
      double sum = 0;
      for (size_t j = 0; j < length; ++j) sum += scores[j] * v[(first_key + j) * width + c];
      y.set(row * width + c, max > -INFINITY ? sum / total : e.node.attention.nan_without_keys ? NAN : 0);
    }
  }
}

void rotary_reference(const Evaluation& e) {
  const Tensor &x = e.input(0), &table = e.input(1);
  Tensor& y = e.output().resize(x.dims);
  const size_t size = x.dims.back(), first = e.has_input(2) ? e.input(2).code(0) : 0;
  for (size_t start = 0; start < x.size(); start += size) {
    const size_t angles = (first + x.index(start)[x.dims.size() - 3]) * size;
    for (size_t i = 0; i < size / 2; ++i) {
      const size_t a = start + (e.node.interleaved ? 2 * i : i), b = a + (e.node.interleaved ? 1 : size / 2);
      const double cosine = table.get(angles + i), sine = table.get(angles + size / 2 + i);
      y.set(a, x.get(a) * cosine - x.get(b) * sine);
      y.set(b, x.get(b) * cosine + x.get(a) * sine);
    }
  }
}

void rotate_pairs_reference(const Evaluation& e) {
  const Tensor &x = e.input(0), &cosines = e.input(1), &sines = e.input(2);
  Tensor& y = e.output().resize(x.dims);
  const size_t size = x.dims.back(), half = size / 2;
  for (size_t i = 0; i < x.size(); ++i) {
    Dims own = x.index(i), partner = own;
    const size_t channel = own.back();
    partner.back() = e.node.interleaved ? channel ^ 1 : (channel + half) % size;
    const double sign = partner.back() > channel ? -1 : 1;
    if (cosines.dims.empty() || cosines.dims.back() != size) {
      own.back() = e.node.interleaved ? channel / 2 : channel % half;
    }
    const size_t angle = cosines.broadcast_offset(own);
    y.set(i, x.get(i) * cosines.get(angle) + sign * x.get(x.offset(partner)) * sines.get(angle));
  }
}

const ReferenceFor kRotatePairsReference({WEFT_OP_ROTATE_PAIRS}, rotate_pairs_reference);
const ReferenceFor kAttentionReference({WEFT_OP_ATTENTION}, attention_reference);
const ReferenceFor kRotaryReference({WEFT_OP_ROTARY_EMBEDDING}, rotary_reference);

}  // namespace
}  // namespace weft::test
