package answer

import (
	"fmt"
	"slices"
)

// Narrowing adds limits to a schema, for a server that enforces the schema token by token.
type Narrowing struct {
	// Items and Characters, if above 0, limit the length of each list and each string. Without them a small model may
	// repeat itself until its context is full.
	Items, Characters int
	// Steps replaces the range of a fractional number with that many equal steps, because the grammars of local
	// servers enforce a range only for integers.
	Steps int
}

// Narrowed returns a copy whose [Schema.JSON] allows fewer answers. When it reads output, the copy accepts the same
// answers as s.
func (s *Schema) Narrowed(n Narrowing) *Schema {
	c := *s
	c.narrowing = n
	c.properties = slices.Clone(s.properties)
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
