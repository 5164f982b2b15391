package answer

import (
	"fmt"
	"slices"
)

// Narrowing asks less freedom of a model that a server holds to the schema token by token.
type Narrowing struct {
	// Items and Characters bound each list and each text, if above 0. A small model may otherwise repeat
	// itself until its context is full.
	Items, Characters int
	// Steps turns the range of a fractional number into that many equal steps, since the grammars of local
	// servers hold a range only for integers.
	Steps int
}

// Narrowed returns a copy whose [Schema.JSON] allows fewer answers. It still finds all that s does.
func (s *Schema) Narrowed(n Narrowing) *Schema {
	c := *s
	c.narrowing, c.properties = n, slices.Clone(s.properties)
	if s.items != nil {
		c.items = s.items.Narrowed(n)
	}
	for i, p := range s.properties {
		c.properties[i].schema = p.schema.Narrowed(n)
	}
	return &c
}

func (s *Schema) appendNarrowing(b []byte) []byte {
	switch n := s.narrowing; {
	case s.kind == "array" && n.Items > 0:
		b = fmt.Appendf(b, `,"maxItems":%d`, n.Items)
	case s.kind == "string" && len(s.enum) == 0 && n.Characters > 0:
		b = fmt.Appendf(b, `,"maxLength":%d`, n.Characters)
	case s.kind == "number" && s.bounds != nil && n.Steps > 0 && !s.nullable:
		b = append(b, `,"enum":[`...)
		for step := range n.Steps {
			b = append(b, decimal(s.bounds[0]+(s.bounds[1]-s.bounds[0])*float64(step)/float64(n.Steps))+","...)
		}
		b = append(b, decimal(s.bounds[1])+"]"...)
	}
	return b
}
