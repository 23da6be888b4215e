"""The units that a quantity may be written in, each with its dimension and its size."""

from fractions import Fraction

# dimension: {size: names}. A plural is found by its singular.
SIZES = {
    "length": {
        "0.001": "mm millimetre millimeter", "0.01": "cm centimetre centimeter",
        "1": "m metre meter", "1000": "km kilometre kilometer", "0.0254": "inch inches",
        "0.3048": "ft foot feet", "0.9144": "yd yard", "1609.344": "mi mile",
    },
    "mass": {
        "0.001": "mg milligram", "1": "g gram", "1000": "kg kilogram kilo", "1000000": "tonne",
        "453.59237": "lb", "28.349523125": "oz ounce",
    },
    "time": {
        "0.001": "ms millisecond", "1": "s sec second", "60": "min minute", "3600": "h hr hour",
        "86400": "day", "604800": "week", "1209600": "fortnight",
    },
    "calendar": {"1": "month", "12": "yr year", "120": "decade", "1200": "century centuries"},
    "volume": {"0.001": "ml millilitre milliliter", "1": "l litre liter"},
    "gallons": {"1": "gallon", "0.25": "quart", "0.125": "pint"},  # Britain's are not America's
    "speed": {"1": "km/h kph kmh", "3.6": "m/s", "1.609344": "mph"},
    "data": {
        "1": "byte", "1e3": "kb kilobyte", "1e6": "mb megabyte", "1e9": "gb gigabyte",
        "1e12": "tb terabyte", "125e3": "megabit", "125e6": "gigabit",
    },
    "power": {"0.001": "milliwatt", "1": "w watt", "1000": "kw kilowatt", "1e6": "megawatt"},
    "energy": {"1": "joule", "1000": "kj", "3.6e6": "kwh", "4184": "kcal"},
    "force": {"1": "newton"},
    "voltage": {"1": "volt"},
    "bandwidth": {"1": "kbps", "1e3": "mbps", "1e6": "gbps"},
    "frequency": {"1": "hz hertz", "1e3": "khz", "1e6": "mhz", "1e9": "ghz"},
    "dollars": {"1": "$ usd dollar", "0.01": "¢ cent"},
    "euros": {"1": "€ eur euro"},
    "sterling": {"1": "£ gbp", "0.01": "pence"},
    "yen": {"1": "¥ jpy yen"},
    "rupees": {"1": "₹ inr rupee"},
    "share": {"0.01": "% percent"},
    "degrees": {"1": "° deg degree"},
    "celsius": {"1": "°c celsius"},
    "fahrenheit": {"1": "°f fahrenheit"},
    "before the era": {"1": "bc bce"},
    "in the era": {"1": "ad ce"},
}  # fmt: skip
UNITS = {
    name: (dimension, Fraction(size))
    for dimension, sizes in SIZES.items()
    for size, names in sizes.items()
    for name in names.split()
}
# What a looser word may stand for.
LOOSE = {"pound": ("£", "lb"), "degree": ("°c", "°f"), "°": ("°c", "°f")}


def singular(name: str) -> str:
    return name if name in UNITS else name.removesuffix("s")


def known(name: str) -> tuple[str, Fraction] | None:
    return UNITS.get(singular(name))


def ratio(said: str, wanted: str) -> Fraction | None:
    """How many of `wanted` make one of `said`, or None if they measure different things."""
    said, wanted = singular(said), singular(wanted)
    for one, other in ((said, wanted), (wanted, said)):
        if one == other or any(UNITS[name] == UNITS.get(other) for name in LOOSE.get(one, ())):
            return Fraction(1)
    a, b = UNITS.get(said), UNITS.get(wanted)
    return a[1] / b[1] if a and b and a[0] == b[0] else None
