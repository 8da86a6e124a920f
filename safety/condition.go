package safety

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/flyball-control/flyball/fieldbus"
)

// LongestCondition is the most bytes that the text of a condition may have.
const LongestCondition = 1000

// Condition is an expression about a scan's inputs, such as "pressure < 4 and not door_open".
// It is safe for concurrent use.
type Condition struct {
	Text      string
	Inputs    []int     // those that it reads
	Constants []float64 // the numbers in it

	program *vm.Program // nil if the condition is one bit
}

// scope is what a compiled condition can see.
type scope struct{ Samples []fieldbus.Sample }

var (
	operators = []string{"and", "&&", "or", "||", "not", "!", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/"}
	functions = []string{"abs", "min", "max"}
)

// NewCondition compiles a text about the given inputs.
// Bits are true or false, and other tags are numbers in their own units.
func NewCondition(text string, inputs []fieldbus.Tag) (Condition, error) {
	c := Condition{Text: strings.Join(strings.Fields(text), " ")}
	k := slices.IndexFunc(inputs, func(t fieldbus.Tag) bool { return t.Name == c.Text })
	if k >= 0 && inputs[k].IsBit() {
		c.Inputs = []int{k}
		return c, nil
	}
	if len(c.Text) > LongestCondition {
		return c, fmt.Errorf("a condition may have %d characters; split it", LongestCondition)
	}
	b := binder{condition: &c, inputs: inputs}
	tree, err := parser.Parse(c.Text)
	if err == nil {
		ast.Walk(&tree.Node, &b)
		if b.err != nil {
			return c, fmt.Errorf("%q: %w", c.Text, b.err)
		}
		c.program, err = expr.Compile(tree.Node.String(), expr.Env(scope{}), expr.AsBool())
	}
	if placed, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(placed.Message)
	}
	if err != nil {
		return c, fmt.Errorf(`%q: %w; write a condition that is true or false, such as "level > 20 and not door_open"`,
			c.Text, err)
	}
	if len(c.Inputs) == 0 {
		return c, fmt.Errorf("%q reads no input, so it can never change; name a tag in it", c.Text)
	}
	return c, nil
}

// binder points each name at its sample, and refuses all of the language that could loop, allocate or fail.
type binder struct {
	condition *Condition
	inputs    []fieldbus.Tag
	err       error
}

func (b *binder) Visit(node *ast.Node) {
	allowed := false
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		b.bind(node, n.Value)
		return
	case *ast.IntegerNode:
		allowed, b.condition.Constants = true, append(b.condition.Constants, float64(n.Value))
	case *ast.FloatNode:
		allowed, b.condition.Constants = true, append(b.condition.Constants, n.Value)
	case *ast.BoolNode:
		allowed = true
	case *ast.UnaryNode:
		allowed = slices.Contains(operators, n.Operator)
	case *ast.BinaryNode:
		allowed = slices.Contains(operators, n.Operator)
	case *ast.BuiltinNode:
		allowed = slices.Contains(functions, n.Name)
	}
	if !allowed && b.err == nil {
		b.err = fmt.Errorf("use only input tags, numbers, brackets and: %s",
			strings.Join(slices.Concat(operators, functions), " "))
	}
}

func (b *binder) bind(node *ast.Node, name string) {
	k := slices.IndexFunc(b.inputs, func(t fieldbus.Tag) bool { return t.Name == name })
	if k < 0 {
		if b.err == nil {
			b.err = fmt.Errorf("there is no input %s; add it under [tags], or correct the name", name)
		}
		return
	}
	if !slices.Contains(b.condition.Inputs, k) {
		b.condition.Inputs = append(b.condition.Inputs, k)
	}
	sample := &ast.MemberNode{Node: &ast.IdentifierNode{Value: "Samples"}, Property: &ast.IntegerNode{Value: k}}
	*node = (&ast.MemberNode{Node: sample, Property: &ast.StringNode{Value: "Value"}})
	if b.inputs[k].IsBit() {
		*node = &ast.BinaryNode{Operator: "!=", Left: *node, Right: &ast.IntegerNode{}}
	}
}

// Holds evaluates the condition on the samples' values, whatever their quality.
func (c *Condition) Holds(samples []fieldbus.Sample) bool {
	if c.program == nil {
		return samples[c.Inputs[0]].Value != 0
	}
	result, err := expr.Run(c.program, scope{samples})
	return err == nil && result == true
}

// Bad returns the first of its inputs that is not good, or Unwired if the condition can be judged.
func (c *Condition) Bad(checked []fieldbus.Quality) int {
	for _, k := range c.Inputs {
		if checked[k] != fieldbus.Good {
			return k
		}
	}
	return Unwired
}

// Unmet says that the condition does not hold.
func (c *Condition) Unmet() string {
	if c.program == nil {
		return c.Text + " is off"
	}
	return `"` + c.Text + `" does not hold`
}
