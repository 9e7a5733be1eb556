// Reads Chrome's trace format back, and binds its arrows to slices by the rules of a viewer.
#pragma once

#include "catch.hpp"

#include <nlohmann/json.hpp>

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace act::test {

class chrome_trace {
public:
    struct arrow {
        std::string kind;
        /// The names of two slices.
        std::string from;
        std::string to;

        friend auto operator<=>(const arrow&, const arrow&) = default;
    };

    /// Merges the documents. Each arrow's head must follow its tail, and both must be in a slice.
    explicit chrome_trace(const std::vector<std::string>& documents)
    {
        std::multimap<double, nlohmann::json> in_order;
        for (const std::string& text : documents) {
            const nlohmann::json document = nlohmann::json::parse(text);
            for (const nlohmann::json& event : document.at("traceEvents")) {
                in_order.emplace(time_of(event), event);
            }
        }
        for (const auto& entry : in_order) {
            take(entry.second);
        }
    }

    /// The one operation of that name.
    [[nodiscard]] const nlohmann::json& operation(const std::string& name) const
    {
        CAPTURE(name);
        REQUIRE(operations.count(name) == 1);
        return operations.find(name)->second;
    }

    [[nodiscard]] std::string argument(const std::string& name, const std::string& key) const
    {
        return operation(name).at("args").at(key);
    }

    /// The events that begin an operation, by name.
    std::multimap<std::string, nlohmann::json> operations;
    /// The ids of those that have not ended.
    std::set<std::string> open;
    std::multiset<arrow> arrows;

private:
    static double time_of(const nlohmann::json& event) { return event.at("ts"); }

    void take(const nlohmann::json& event)
    {
        const std::string phase = event.at("ph");
        const std::pair<int, int> track{event.at("pid"), event.at("tid")};
        if (phase == "b") {
            REQUIRE(open.insert(event.at("id")).second);
            operations.emplace(event.at("name"), event);
        } else if (phase == "e") {
            REQUIRE(open.erase(event.at("id")) == 1);
        } else if (phase == "X") {
            if (latest_.contains(track)) {
                REQUIRE(time_of(event) > time_of(latest_[track]));
            }
            latest_[track] = event;
        } else if (phase == "s" || phase == "f") {
            const nlohmann::json& slice = latest_.at(track);
            REQUIRE(time_of(event) <= time_of(slice) + slice.at("dur").get<double>());
            const std::pair<std::string, std::string> flow{event.at("cat"), event.at("id")};
            if (phase == "s") {
                REQUIRE(tails_.emplace(flow, slice.at("name")).second);
            } else {
                REQUIRE(event.at("bp") == "e");
                arrows.insert({flow.first, tails_.at(flow), slice.at("name")});
            }
        }
    }

    std::map<std::pair<int, int>, nlohmann::json> latest_;
    std::map<std::pair<std::string, std::string>, std::string> tails_;
};

} // namespace act::test
