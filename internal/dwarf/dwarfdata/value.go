package dwarfdata

// Value is an attribute's value. The zero Value is that of a missing attribute.
type Value struct {
	// Number is a constant, a flag or an offset. Only a signed form extends its sign.
	Number uint64
	// Bytes is a block or an expression. It is valid while the file is open.
	Bytes []byte

	unit *Unit
	form form
}

// Exists reports whether the entry has the attribute.
func (v Value) Exists() bool { return v.form != 0 }

// Unit is the unit against which an expression's operands resolve.
func (v Value) Unit() *Unit { return v.unit }

// IsConstant reports whether Number is the value itself.
func (v Value) IsConstant() bool {
	switch v.form {
	case formData1, formData2, formData4, formData8, formSdata, formUdata, formImplicitConst:
		return true
	}
	return false
}

// IsBlock reports whether Bytes is the value.
func (v Value) IsBlock() bool {
	switch v.form {
	case formExprloc, formBlock, formBlock1, formBlock2, formBlock4, formData16:
		return true
	}
	return false
}

// Text is the value of a string attribute, or "".
func (v Value) Text() string { return string(v.text()) }

// text is Text without the copy, so it may point into the mapped file.
func (v Value) text() []byte {
	switch {
	case v.form == formString:
		return v.Bytes
	case v.form == formStrp:
		return v.unit.data.stringAt(Str, v.Number)
	case v.form == formLineStrp:
		return v.unit.data.stringAt(LineStr, v.Number)
	case v.form.isIndexedString():
		return v.unit.data.stringAt(Str, v.unit.indexedOffset(StrOffsets, v.unit.base().strOffsets, v.Number))
	case v.form == formGNUStrpAlt || v.form == formStrpSup:
		if supplement := v.unit.data.program.supplement; supplement != nil {
			return supplement.stringAt(Str, v.Number)
		}
	}
	return nil
}

// Address is the value of an address attribute, or 0.
func (v Value) Address() uint64 {
	switch {
	case v.form == formAddr:
		return v.Number
	case v.form.isIndexedAddress():
		return v.unit.IndexedAddress(v.Number)
	}
	return 0
}

// Entry is the entry that a reference leads to, or none.
func (v Value) Entry() Entry {
	switch {
	case v.form.isLocalReference():
		return v.unit.EntryAt(v.unit.offset + v.Number)
	case v.form == formRefAddr:
		return v.unit.data.entryAt(v.Number)
	case v.form == formRefSig8:
		return v.unit.data.typeEntry(v.Number)
	case v.form == formGNURefAlt || v.form == formRefSup4 || v.form == formRefSup8:
		if supplement := v.unit.data.program.supplement; supplement != nil {
			return supplement.entryAt(v.Number)
		}
	}
	return Entry{}
}
