#pragma once

#include <optional>

#include "capture_format/order/precedence.h"
#include "diagnose/symbols.h"
#include "report/html.h"
#include "report/report.h"

namespace culprit {

// Draws one trace's findings and undecided suspects, each as an article.
class FindingArticles {
 public:
  FindingArticles(const Trace& trace, Symbolizer& symbols) : trace_(trace), symbols_(symbols) {}

  Html proved(const Finding& finding);
  Html undecided(const Unproved& unproved);

 private:
  Html article(const Html& heading, const Finding& finding, Html leading);

  const Trace& trace_;
  Symbolizer& symbols_;
  std::optional<Precedence> precedence_;
  size_t pictures_ = 0;
};

// A doubt that is about no suspect in particular.
Html doubt_article(std::string_view doubt, std::string_view next_step);

}  // namespace culprit
