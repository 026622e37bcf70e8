package variable

import (
	"cmp"
	"debug/dwarf"
	"strings"

	"utrace/internal/fetch"
)

// MaxEntries is how many elements of a map or a set are read.
const MaxEntries = 8

// nodes is a container whose elements are linked: a tree or a hash table.
type nodes struct {
	size, first fetch.Expr
	missing     error
	// next and element start from the address of a node.
	next    func(node fetch.Expr) fetch.Expr
	element func(node fetch.Expr) instance
	isMap   bool
}

// cxxNodes recognises maps and sets, ordered or not, with repeated keys or not.
func (f *Frame) cxxNodes(o instance, t dataType) (nodes, bool) {
	var n nodes
	var ok bool
	name := stdName(t)
	switch strings.Replace(name, "multi", "", 1) {
	case "map", "set":
		n, ok = f.libstdcxxTree(o)
		if !ok {
			n, ok = f.libcxxTree(o)
		}
	case "unordered_map", "unordered_set":
		n, ok = f.libstdcxxTable(o)
		if !ok {
			n, ok = f.libcxxTable(o)
		}
	}
	n.isMap = strings.HasSuffix(name, "map")
	return n, ok
}

func newNodes(size, first instance) (n nodes, ok bool) {
	var sizeErr error
	n.size, sizeErr = size.at.read(64)
	n.first, n.missing = first.at.read(64)
	n.missing = cmp.Or(sizeErr, n.missing)
	return n, size.bare().size() == wordSize && first.bare().isPointer()
}

// offsetOf is that of a pointer in a node, or -1.
func (f *Frame) offsetOf(node dataType, name string) int64 {
	member, ok := f.part(instance{dataType: node, at: inMemory(fetch.Constant(0))}, name)
	offset, err := member.at.address(0)
	if !ok || err != nil || len(offset) != 1 || !member.bare().isPointer() {
		return -1
	}
	return offset[0].Arg
}

// afterLinks is where libstdc++ puts an element: after a node's links, aligned.
func (f *Frame) afterLinks(links, element dataType) (func(fetch.Expr) instance, bool) {
	size := f.complete(links.bare()).size()
	offset := alignUp(size, f.complete(element.bare()).alignment())
	return func(node fetch.Expr) instance {
		return instance{dataType: element, at: inMemory(node.Plus(offset))}
	}, size > 0 && element.Exists()
}

func (f *Frame) libstdcxxTree(o instance) (nodes, bool) {
	tree, _ := f.part(o, "_M_t")
	size, _ := f.part(tree, "_M_impl", "_M_node_count")
	header, _ := f.part(tree, "_M_impl", "_M_header")
	first, _ := f.part(header, "_M_left")
	n, ok := newNodes(size, first)
	var hasLinks, hasElement bool
	n.next, hasLinks = f.successor(header.dataType, "_M_left", "_M_right", "_M_parent")
	n.element, hasElement = f.afterLinks(header.dataType, f.complete(tree.bare()).typeArgument(1))
	return n, ok && hasLinks && hasElement
}

func (f *Frame) libstdcxxTable(o instance) (nodes, bool) {
	table, _ := f.part(o, "_M_h")
	size, _ := f.part(table, "_M_element_count")
	head, _ := f.part(table, "_M_before_begin")
	first, _ := f.part(head, "_M_nxt")
	n, ok := newNodes(size, first)
	var hasLink, hasElement bool
	n.next, hasLink = f.follower(head.dataType, "_M_nxt")
	n.element, hasElement = f.afterLinks(head.dataType, f.complete(table.bare()).typeArgument(1))
	return n, ok && hasLink && hasElement
}

func (f *Frame) libcxxTree(o instance) (nodes, bool) {
	tree, _ := f.part(o, "__tree_")
	size, _ := f.part(tree, "__pair3_|__size_")
	first, _ := f.part(tree, "__begin_node_")
	n, ok := newNodes(f.firstOfPair(size), first)
	node := f.mentioned(tree.dataType, "__tree_node")
	var hasLinks, hasElement bool
	n.next, hasLinks = f.successor(node, "__left_", "__right_", "__parent_")
	n.element, hasElement = f.libcxxElement(node)
	return n, ok && hasLinks && hasElement
}

func (f *Frame) libcxxTable(o instance) (nodes, bool) {
	table, _ := f.part(o, "__table_")
	size, _ := f.part(table, "__p2_|__size_")
	head, _ := f.part(table, "__p1_|__first_node_")
	first, _ := f.part(f.firstOfPair(head), "__next_")
	n, ok := newNodes(f.firstOfPair(size), first)
	node := f.mentioned(table.dataType, "__hash_node")
	var hasLink, hasElement bool
	n.next, hasLink = f.follower(node, "__next_")
	n.element, hasElement = f.libcxxElement(node)
	return n, ok && hasLink && hasElement
}

func (f *Frame) libcxxElement(node dataType) (func(fetch.Expr) instance, bool) {
	element := func(address fetch.Expr) instance {
		value, _ := f.part(instance{dataType: node, at: inMemory(address)}, "__value_")
		if pair, isWrapped := f.part(value, "__cc_|__cc"); isWrapped {
			return pair
		}
		return value
	}
	return element, element(fetch.Constant(0)).Exists()
}

// mentioned finds the nearest instance of a template among the members and the
// type arguments of t. libc++ names its nodes only in the type of their allocator.
func (f *Frame) mentioned(t dataType, template string) dataType {
	const most = 256
	queue := []dataType{t.bare()}
	for i := 0; i < len(queue) && i < most; i++ {
		if strings.HasPrefix(queue[i].Name(), template+"<") {
			return f.complete(queue[i])
		}
		for child := range queue[i].Children() {
			tag := child.Tag()
			isPart := tag == dwarf.TagMember || tag == dwarf.TagInheritance || tag == dwarf.TagTemplateTypeParameter
			// The elements may be containers with nodes of their own.
			inner := typeOf(child).bare()
			if isPart && (inner.HasName("") || strings.Contains(inner.Name(), template+"<")) {
				queue = append(queue, inner)
			}
		}
	}
	return dataType{}
}

func (f *Frame) follower(node dataType, nextName string) (func(fetch.Expr) fetch.Expr, bool) {
	next := f.offsetOf(node, nextName)
	return func(node fetch.Expr) fetch.Expr { return node.Plus(next).Deref(wordSize) }, next >= 0
}

// successor finds the next node of a red-black tree without a loop. The balance
// of the tree puts each of the first MaxEntries nodes within a few links of the
// one before. If it is not there, the tree is being changed.
func (f *Frame) successor(node dataType, leftName, rightName, parentName string) (func(fetch.Expr) fetch.Expr, bool) {
	const reach = 4
	left, right, parent := f.offsetOf(node, leftName), f.offsetOf(node, rightName), f.offsetOf(node, parentName)
	link := func(node fetch.Expr, offset int64) fetch.Expr { return node.Plus(offset).Deref(wordSize) }
	// down goes to the left child if there is one; up, to the parent of a right child.
	down := func(node fetch.Expr) fetch.Expr {
		return fetch.Sharing(link(node, left), func(child fetch.Expr) fetch.Expr {
			return fetch.Choose(child, child, node)
		})
	}
	up := func(node fetch.Expr) fetch.Expr {
		return fetch.Sharing(link(node, parent), func(above fetch.Expr) fetch.Expr {
			return fetch.Choose(link(above, left).Combine(fetch.Xor, node), above, node)
		})
	}
	return func(node fetch.Expr) fetch.Expr {
		return fetch.Sharing(link(node, right), func(child fetch.Expr) fetch.Expr {
			lowest, highest := fetch.Choose(child, child, node), node
			for range reach {
				lowest, highest = fetch.Sharing(lowest, down), fetch.Sharing(highest, up)
			}
			return fetch.Sharing(fetch.Choose(child, lowest, highest), func(end fetch.Expr) fetch.Expr {
				above := link(end, parent)
				isLowest := link(end, left).Combine(fetch.Equal, fetch.Constant(0))
				isLeftChild := link(above, left).Combine(fetch.Equal, end)
				isReached := fetch.Choose(child, isLowest, isLeftChild)
				return fetch.Choose(child, end, above).Provided(isReached, fetch.Inconsistent)
			})
		})
	}, min(left, right, parent) >= 0
}

// linked shows the size and the first elements of a map, or those of a set as an array.
func (r *renderer) linked(v fetch.Value, n nodes, depth int) fetch.Value {
	r.leaves--
	if n.missing != nil {
		return missing(v, n.missing)
	}
	var members []fetch.Value
	if depth < MaxDepth && r.leaves > 0 {
		node := fetch.InLocal(depth)
		next, share := n.next(node), max(2, r.leaves/(MaxEntries/2))
		own := renderer{r.Frame, share}
		element := own.linkedElement(n.element(node), n.isMap, depth+1)
		// A step from node to node is cheap for its length, as it reads little.
		cost := max(1, share-own.leaves+len(next)/(4*stepsPerLeaf))
		count := max(1, min(MaxEntries, r.leaves/cost))
		members = fetch.Walk(depth, n.first, next, element, count)
		r.leaves -= count * cost
	}
	if !n.isMap {
		v.Kind, v.Length, v.Members = fetch.Array, n.size, members
		return v
	}
	whole := fetch.MapOf(n.size, members)
	whole.Name, whole.TypeName = v.Name, v.TypeName
	return whole
}

func (r *renderer) linkedElement(element instance, isMap bool, depth int) fetch.Value {
	if !isMap {
		return r.render("", element, depth)
	}
	key, hasKey := r.part(element, "first")
	value, hasValue := r.part(element, "second")
	if !hasKey || !hasValue {
		return fetch.Entry(missing(fetch.Value{}, onlyDeclared), missing(fetch.Value{}, onlyDeclared))
	}
	return fetch.Entry(r.render("", key, depth), r.render("", value, depth))
}
