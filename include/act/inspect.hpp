#pragma once

#include <act/act.hpp>
#include <act/inspect/inspector.hpp>
