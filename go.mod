module mcpcart

go 1.26

require mcpcart/cartcore v0.0.0

replace mcpcart/cartcore => ./cartcore
