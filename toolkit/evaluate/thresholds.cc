#include "toolkit/evaluate/thresholds.h"

#include "base/error.h"
#include "base/text.h"
#include "toolkit/figures/figures.h"
#include "toolkit/figures/table.h"

namespace ferrule {
namespace {

/// Far below one sample's share, and far above the rounding of a fraction.
constexpr double slack = 1e-12;

Verdict at_least(const char* name, std::string_view figure, double share, double limit) {
  return {name, share >= limit - slack,
          fmt::format("{} is {}, and must be at least {}", figure, percent(share, 2),
                      percent(limit, 2))};
}

}  // namespace

void require_measurable(const Thresholds& thresholds, const Bundle& bundle, bool with_truth,
                        bool with_reference) {
  const auto& [top1, top1_drop, agreement, sqnr, cycles, map] = thresholds;
  const bool detects = bundle.head != Head::none;
  require(!detects || !(top1 || top1_drop || agreement),
          "a detector has no top-1 or agreement; use --min-map");
  require(!map || (detects && (with_truth || with_reference)),
          "--min-map needs a bundle that was compiled with --detect, and --truth or --reference");
  require(with_truth || !(top1 || top1_drop),
          "a limit on top-1 needs each sample's class; give --truth");
  require(with_reference || !(top1_drop || agreement || sqnr),
          "--max-top1-drop, --min-agreement and --min-sqnr compare with a model; give --reference");
  require(bundle.accelerator || !cycles,
          "the bundle runs on the host alone, where no cycles are counted; leave out --max-cycles");
}

std::vector<Verdict> check(const Thresholds& thresholds, const Bundle& bundle,
                           const Evaluation& evaluation) {
  std::vector<Verdict> checks;
  if (const auto& limit = thresholds.min_top1) {
    checks.push_back(at_least("min-top1", "top-1", evaluation.top1.value(), *limit));
  }
  if (const auto& limit = thresholds.max_top1_drop) {
    checks.push_back(at_least("max-top1-drop", "top-1", evaluation.top1.value(),
                              evaluation.reference_top1.value() - *limit));
  }
  if (const auto& limit = thresholds.min_agreement) {
    require(evaluation.agreement.has_value(),
            "the model's first output holds no classes or scores to agree on; use --min-sqnr");
    checks.push_back(at_least("min-agreement", "agreement", evaluation.agreement.value(), *limit));
  }
  if (const auto& limit = thresholds.min_map) {
    const auto& found =
        evaluation.precision ? evaluation.precision : evaluation.precision_on_reference;
    require(found.has_value(), "the data holds no objects, so there is no mAP; give other photos");
    checks.push_back(at_least("min-map", "mAP", found->overall, *limit));
  }
  if (const auto& limit = thresholds.min_sqnr_db) {
    require(evaluation.sqnr_db.has_value(),
            "no output had the reference's size, so there is no SQNR; export the model without the "
            "steps that select its results");
    const double sqnr_db = *evaluation.sqnr_db;
    checks.push_back(
        {"min-sqnr", sqnr_db >= *limit,
         fmt::format("SQNR is {:.2f} dB, and must be at least {} dB", sqnr_db, *limit)});
  }
  if (const auto& limit = thresholds.max_cycles) {
    const std::int64_t cycles =
        evaluation.cycles.value_or(accelerator_totals(bundle).estimated_cycles);
    checks.push_back({"max-cycles", cycles <= *limit,
                      fmt::format("the {} cycles are {}, and must be at most {}",
                                  evaluation.cycles ? "counted" : "estimated", with_commas(cycles),
                                  with_commas(*limit))});
  }
  return checks;
}

}  // namespace ferrule
