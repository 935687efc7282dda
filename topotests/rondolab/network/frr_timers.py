"""How long FRR may sit on a change without any sign that it is doing so."""

import re

_ROUTE_MAP_DELAY_S = 5
_CONDITIONAL_PERIOD_S = 60
_DEFAULT_ORIGINATE_S = 5


def timer_lines(config: str) -> str:
    """All that the functions below need of it."""
    words = r"\b(del|adv|coal|conditional-a|default-o|update-d|max-m)"
    return "".join(f" {line}\n" for line in config.splitlines() if re.search(words, line))


def edits_policy(config: str) -> bool:
    return bool(
        re.search(r"(?m)^ *(no +)?(route-|ac|(ip|ipv6|bgp) +(pr|ac|as|com|la|ext))", config)
    )


def _numbers(pattern: str, config: str) -> list[int]:
    return [int(one) for one in re.findall(rf"(?m)^(?! *no ).*{pattern} +(\d{{1,10}})\b", config)]


def route_map_delay_s(config: str) -> int:
    """From a change of a route-map or a list, those made at start-up included, to its effect."""
    return [_ROUTE_MAP_DELAY_S, *_numbers(r"route-m\S* +del\S*", config)][-1]


def holding_s(config: str) -> float:
    """From any change of a route to the UPDATE that it causes."""
    seconds: float = max(_numbers(r" adv\S*", config), default=0)
    seconds += max(_numbers(r"\bcoal\S*", config), default=0) / 1000
    if re.search(r" advertise-m\S* ", config):
        periods = _numbers(r"conditional-a\S* +t\S*", config)
        seconds += max(periods, default=_CONDITIONAL_PERIOD_S)
    if re.search(r" default-o\S* +r", config):
        seconds += _DEFAULT_ORIGINATE_S
    return seconds


def has_startup_timer(config: str) -> bool:
    """These two do show in `show bgp summary`."""
    return bool(re.search(r"\bupdate-d|\bmax-m\S* +o", config))
