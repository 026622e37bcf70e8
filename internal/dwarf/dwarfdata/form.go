package dwarfdata

import "utrace/internal/binary/cursor"

// form is the encoding of an attribute's value.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

const variableSize = -1

func (f form) isLocalReference() bool { return f >= formRef1 && f <= formRefUdata }

func (f form) isIndexedString() bool {
	return f == formStrx || f == formGNUStrIndex || f >= formStrx1 && f <= formStrx4
}

func (f form) isIndexedAddress() bool {
	return f == formAddrx || f == formGNUAddrIndex || f >= formAddrx1 && f <= formAddrx4
}

func (f format) sizeOf(form form) int8 {
	switch form {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formAddr, formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formRefAddr:
		if f.version == 2 {
			return addressSize
		}
		return int8(f.offsetSize())
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		return int8(f.offsetSize())
	}
	return variableSize
}

// read decodes one value. An unknown form fails the cursor.
func (u *Unit) read(c *cursor.Cursor, f field) Value {
	v := Value{unit: u, form: f.form}
	switch f.form {
	case formFlagPresent:
		v.Number = 1
	case formImplicitConst:
		v.Number = uint64(f.constant)
	case formSdata:
		v.Number = uint64(c.SLEB())
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		v.Number = c.ULEB()
	case formString:
		v.Bytes = terminated(c)
	case formExprloc, formBlock:
		v.Bytes = c.Bytes(c.ULEB())
	case formBlock1:
		v.Bytes = c.Bytes(uint64(c.U8()))
	case formBlock2:
		v.Bytes = c.Bytes(uint64(c.U16()))
	case formBlock4:
		v.Bytes = c.Bytes(uint64(c.U32()))
	case formData16:
		v.Bytes = c.Bytes(16)
	case formIndirect:
		if actual := form(c.ULEB()); actual != formIndirect {
			return u.read(c, field{form: actual, size: u.sizeOf(actual)})
		}
		c.Fail()
	default:
		if f.size == variableSize {
			c.Fail()
			break
		}
		v.Number = c.Unsigned(int(f.size))
	}
	return v
}

func (u *Unit) skip(c *cursor.Cursor, fields []field) {
	var pending uint64
	for i := range fields {
		if f := &fields[i]; f.size != variableSize {
			pending += uint64(f.size)
		} else {
			c.Skip(pending)
			pending = 0
			u.read(c, *f)
		}
	}
	c.Skip(pending)
}
