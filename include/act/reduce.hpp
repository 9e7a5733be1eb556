#pragma once

#include <act/act.hpp>
#include <act/reduce/reducer.hpp>
