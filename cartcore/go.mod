module mcpcart/cartcore

go 1.26.0

require (
	github.com/google/uuid v1.6.0
	github.com/segmentio/encoding v0.5.4
	github.com/tidwall/gjson v1.22.1
)

require (
	github.com/segmentio/asm v1.1.3 // indirect
	github.com/tidwall/match v1.2.2 // indirect
	github.com/tidwall/pretty v1.3.2 // indirect
	golang.org/x/sys v0.0.0-20211110154304-99a53858aa08 // indirect
)
