package symname

import "strings"

// asWritten leaves out the inline namespaces of C++'s libraries, and shortens
// their name for a string.
func asWritten(name string) string {
	if !strings.Contains(name, "std::__") {
		return name
	}
	for _, pair := range [...][2]string{
		{"std::__cxx11::", "std::"},
		{"std::__1::", "std::"},
		{"std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string"},
		{"std::basic_string::", "std::string::"},
	} {
		name = strings.ReplaceAll(name, pair[0], pair[1])
	}
	return name
}

// constLast turns "const T &" into "T const &", as demanglers spell it.
func constLast(name string) string {
	const keyword = "const "
	for i := len(name) - len(keyword); i > 0; i-- {
		before := strings.TrimRight(name[:i], " ")
		if !strings.HasPrefix(name[i:], keyword) || before == "" || !strings.Contains("(,<", before[len(before)-1:]) {
			continue
		}
		end := i + len(keyword)
		for depth := 0; end < len(name) && (depth > 0 || !strings.Contains("*&,)>", name[end:end+1])); end++ {
			depth += strings.Count(name[end:end+1], "<") - strings.Count(name[end:end+1], ">")
		}
		name = name[:i] + name[i+len(keyword):end] + " const" + name[end:]
	}
	return name
}

// asPath turns Rust's <T>::f and <T as Trait>::f into T::f.
func asPath(name string) string {
	inner, method, found := strings.Cut(strings.TrimPrefix(name, "<"), ">::")
	if !found || !strings.HasPrefix(name, "<") {
		return name
	}
	typeName, _, _ := strings.Cut(inner, " as ")
	return typeName + "::" + method
}

// squeeze drops spaces, and the "::" that Rust puts before generics.
func squeeze(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, " ", ""), "::<", "<")
}

func withoutABITags(name string) string {
	for {
		before, tag, found := strings.Cut(name, "[abi:")
		if !found {
			return name
		}
		_, after, _ := strings.Cut(tag, "]")
		name = before + after
	}
}

// rustHash returns the digits that follow marker at the end of name, or "".
func rustHash(name, marker string) string {
	const digits = 16
	start := len(name) - digits
	if start < 0 || !strings.HasSuffix(name[:start], marker) || strings.Trim(name[start:], "0123456789abcdef") != "" {
		return ""
	}
	return name[start:]
}

// Unqualified returns the name that a function's definition in the source bears,
// without its namespace, class, module or package.
func Unqualified(function string) string {
	name := Short(function)
	// gfortran and flang name a module's procedure __MODULE_MOD_NAME and _QMMODULEPNAME.
	if _, procedure, found := strings.Cut(name, "_MOD_"); found {
		return procedure
	}
	if strings.HasPrefix(name, "_Q") {
		return name[strings.LastIndexByte(name, 'P')+1:]
	}
	// Any other Fortran procedure gets an underscore at its end.
	return strings.TrimSuffix(name[strings.LastIndexAny(name, ":.")+1:], "_")
}
