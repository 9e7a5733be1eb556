#pragma once

#include "catch.hpp"
#include "child_process.hpp"
#include "system.hpp"

#include <fstream>
#include <string>

namespace act::test {

/// What Prometheus's own checker says of `text`.
inline process_result run_promtool(const std::string& text)
{
    const temporary_folder folder;
    const std::string file = folder.path() / "metrics";
    std::ofstream{file} << text;
    return run_process({"sh", "-c", R"(exec promtool check metrics < "$0")", file});
}

inline void check_with_promtool(const std::string& text)
{
    const process_result checked = run_promtool(text);
    CAPTURE(checked.out, checked.err);
    CHECK(checked.exit_code == 0);
}

} // namespace act::test
